import { useState } from "react";
import { api } from "@/api/client";
import type { BrowserProfile, BrowserSession } from "@/api/schema";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, Segments } from "@/ui/Form";
import { useAgentChoice } from "./AgentChoice";
import { listIn, onProfile, PROFILES, withoutScheme } from "./browser";

const WAYS = [
  ["keep", "Keep"],
  ["login", "Password"],
  ["session", "Session file"],
] as const;

export function ProfileDialog({ profile, onClose }: { profile?: BrowserProfile; onClose: () => void }) {
  const [agent_ids, agentChoice] = useAgentChoice(profile?.agent_ids);
  const [way, setWay] = useState<(typeof WAYS)[number][0]>(profile?.ready ? "keep" : "login");
  // Not read with the other fields, which are trimmed.
  const [password, setPassword] = useState("");
  const [file, setFile] = useState<File>();

  async function save(field: ReadField) {
    const body = {
      label: field("label"),
      origins: listIn(field("origins")),
      agent_ids,
      ...(way === "login" && { login: { sign_in_url: field("sign_in_url"), username: field("username"), password } }),
      ...(way === "session" && file && { session: await sessionIn(file) }),
    };
    return profile
      ? api.PATCH("/api/browser/profiles/{profile_id}", { ...onProfile(profile.id), body })
      : api.POST("/api/browser/profiles", { body });
  }

  return (
    <FormDialog
      title={profile ? "Edit account" : "New account"}
      action="Save"
      onClose={onClose}
      changes={[PROFILES]}
      submit={save}
    >
      <Field label="Label" name="label" defaultValue={profile?.label} placeholder="Energy" maxLength={200} required />
      <Field
        label="Sites"
        name="origins"
        defaultValue={profile?.origins.map(withoutScheme).join(", ")}
        placeholder="www.example.com, login.example.com"
        hint="Tasks start at the first, and cannot leave these."
        autoCapitalize="none"
        required
      />
      <Segments label="How it signs in" options={WAYS.slice(profile?.ready ? 0 : 1)} value={way} onChange={setWay} />
      {way === "login" && (
        <>
          <Field
            label="Sign-in page"
            name="sign_in_url"
            defaultValue={profile?.sign_in_url ?? ""}
            placeholder="https://login.example.com/"
            hint="The login is typed on this page’s site, and nowhere else."
            autoCapitalize="none"
            required
          />
          <Field label="Username" name="username" autoCapitalize="none" required />
          <Field
            label="Site password"
            type="password"
            autoComplete="new-password"
            value={password}
            onChange={({ target }) => setPassword(target.value)}
            required
          />
        </>
      )}
      {way === "session" && (
        <Field
          label="Storage state"
          type="file"
          accept=".json"
          onChange={({ target }) => setFile(target.files?.[0])}
          hint="For a site with a second factor. Run playwright open --save-storage=state.json, and sign in there."
          required
        />
      )}
      {agentChoice}
    </FormDialog>
  );
}

async function sessionIn(file: File): Promise<BrowserSession> {
  try {
    return JSON.parse(await file.text());
  } catch {
    throw new Error(`${file.name} is not JSON. Choose the file that Playwright saved.`);
  }
}
