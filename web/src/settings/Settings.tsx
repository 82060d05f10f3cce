import {
  BookOpenText,
  Bot,
  ChartColumn,
  Globe,
  KeyRound,
  Lightbulb,
  Plug,
  RadioTower,
  Share2,
  Smartphone,
  UserRound,
  Users,
  Wallet,
  Wrench,
} from "lucide-react";
import { Link, Redirect } from "wouter";
import { AccountSettings } from "@/account/AccountSettings";
import { AgentSettings } from "@/agents/AgentSettings";
import { TopBar } from "@/app/TopBar";
import { me } from "@/auth/session";
import { BrowserAccounts } from "@/browser/BrowserAccounts";
import { Skills } from "@/browser/Skills";
import { KeySettings } from "@/keys/KeySettings";
import { KnowledgeSettings } from "@/knowledge/KnowledgeSettings";
import { PhoneSettings } from "@/messaging/PhoneSettings";
import { TwilioSettings } from "@/messaging/TwilioSettings";
import { Spending } from "@/operator/Spending";
import { UserSettings } from "@/operator/UserSettings";
import { OwnProviders, SharedProviders } from "@/providers/ProviderSettings";
import { ToolSettings } from "@/tools/ToolSettings";
import { Notice } from "@/ui/Notice";
import { UsageSettings } from "@/usage/UsageSettings";
import "./settings.css";

const GROUPS = [
  {
    name: "Assistant",
    sections: [
      { id: "providers", label: "Providers", icon: Plug, Screen: OwnProviders },
      { id: "agents", label: "Agents", icon: Bot, Screen: AgentSettings },
      { id: "tools", label: "Tools", icon: Wrench, Screen: ToolSettings },
      { id: "skills", label: "Skills", icon: BookOpenText, Screen: Skills },
      { id: "browser", label: "Browser", icon: Globe, Screen: BrowserAccounts },
      { id: "knowledge", label: "Knowledge", icon: Lightbulb, Screen: KnowledgeSettings },
    ],
  },
  {
    name: "You",
    sections: [
      { id: "account", label: "Account", icon: UserRound, Screen: AccountSettings },
      { id: "usage", label: "Usage", icon: ChartColumn, Screen: UsageSettings },
      { id: "keys", label: "API keys", icon: KeyRound, Screen: KeySettings },
      { id: "phone", label: "Phone", icon: Smartphone, Screen: PhoneSettings },
    ],
  },
  {
    name: "Deployment",
    forOperators: true,
    sections: [
      { id: "users", label: "Users", icon: Users, Screen: UserSettings },
      { id: "shared", label: "Shared keys", icon: Share2, Screen: SharedProviders },
      { id: "spending", label: "Spending", icon: Wallet, Screen: Spending },
      { id: "twilio", label: "Twilio", icon: RadioTower, Screen: TwilioSettings },
    ],
  },
];

const reveal = (tab: HTMLElement | null) => void tab?.scrollIntoView({ block: "nearest", inline: "center" });

export default function Settings({ section }: { section?: string }) {
  const { operator, scope } = me();
  const groups = GROUPS.filter(({ forOperators }) => !forOperators || (operator && scope === "admin"));
  const current = groups.flatMap(({ sections }) => sections).find(({ id }) => id === section);
  if (!current) return <Redirect to="/settings/providers" replace />;
  return (
    <>
      <TopBar title="Settings" />
      <div className="settings-screen">
        {" "}
        <nav className="settings-tabs" aria-label="Settings">
          {groups.map(({ name, sections }) => (
            <div key={name}>
              <h2>{name}</h2>
              {sections.map(({ id, label, icon: Icon }) => (
                <Link
                  key={id}
                  href={`/settings/${id}`}
                  aria-current={id === section ? "page" : undefined}
                  ref={id === section ? reveal : undefined}
                >
                  <Icon /> {label}
                </Link>
              ))}
            </div>
          ))}
        </nav>
        <div className="settings" key={section}>
          <div>
            {scope !== "admin" && <Notice>You signed in with a {scope} key, which cannot change settings.</Notice>}
            <current.Screen />
          </div>
        </div>
      </div>
    </>
  );
}
