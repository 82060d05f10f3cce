export interface OidcConfig {
  issuer: string;
  client_id: string;
}

/** What `/config.json` holds. Parley serves it, and a copy of the page on another origin brings its own. */
export const config: { api_url: string; oidc: OidcConfig | null } = { api_url: location.origin, oidc: null };

export async function loadConfig(): Promise<void> {
  const response = await fetch("/config.json");
  if (!response.ok) throw new Error(`/config.json answered ${response.status}.`);
  Object.assign(config, await response.json());
  config.api_url = config.api_url.replace(/\/$/, "");
}
