import { Globe } from "lucide-react";
import type { Step } from "@/runs/progress";
import { USE_BROWSER, useProfiles, withoutScheme } from "./browser";
import "./browser.css";

type Call = Pick<Step, "name" | "arguments" | "progress">;

/** Where a `use_browser` call goes, and what it has done there. For any other call it draws nothing. */
export function BrowserSteps({ call }: { call: Call }) {
  if (call.name !== USE_BROWSER) return null;
  const { profile, start_url, mode } = call.arguments;
  return (
    <section className="browser-steps" aria-label="Browser task">
      <p className="row">
        <Globe />
        <span className="clip">
          {typeof profile === "string" ? <Account id={profile} /> : withoutScheme(String(start_url ?? ""))}
        </span>
        {mode === "state_changes_allowed" ? (
          <span className="badge warning">May make changes</span>
        ) : (
          <span className="badge">Read-only</span>
        )}
      </p>
      {call.progress && (
        <ol aria-live="polite">
          {call.progress.map((step, at) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: steps are only ever appended.
            <li key={at}>{step}</li>
          ))}
        </ol>
      )}
    </section>
  );
}

function Account({ id }: { id: string }) {
  const profile = useProfiles().data?.find((each) => each.id === id);
  return profile ? `${profile.label} · ${profile.origins.map(withoutScheme).join(", ")}` : "A saved account";
}
