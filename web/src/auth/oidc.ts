import { ErrorResponse, UserManager, WebStorageStateStore } from "oidc-client-ts";
import { unreachable } from "@/api/client";
import { config, type OidcConfig } from "@/api/config";

const { issuer, client_id } = config.oidc as OidcConfig;
const home = `${location.origin}/`;
const EARLY_SECONDS = 60;

const manager = new UserManager({
  authority: issuer,
  client_id,
  redirect_uri: home,
  post_logout_redirect_uri: home,
  automaticSilentRenew: false, // Its timer follows the access token, and Parley takes the ID token.
  requestTimeoutInSeconds: 15,
  userStore: new WebStorageStateStore({ store: localStorage }),
});

/** `afresh` asks for a login even if the issuer remembers one, which Parley may just have refused. */
export async function begin(afresh: boolean): Promise<void> {
  // Some issuers give a refresh token only for this scope, and Cognito refuses it.
  const offline = (await manager.metadataService.getMetadata()).scopes_supported?.includes("offline_access");
  const scope = `openid email profile${offline ? " offline_access" : ""}`;
  await manager.signinRedirect({ scope, state: location.pathname, prompt: afresh ? "login" : undefined });
}

/** Trades the code in `url` for tokens, and gives the path where the sign-in began. */
export async function finish(url: string): Promise<string> {
  return (await manager.signinRedirectCallback(url)).state as string;
}

/** A current ID token, or nothing if the sign-in has ended. Tabs take turns, as a refresh token may work only once. */
export async function idToken(): Promise<string | undefined> {
  return await navigator.locks.request("parley.refresh", async () => {
    const user = await manager.getUser();
    if (!user?.refresh_token || user.profile.exp - Date.now() / 1000 > EARLY_SECONDS) return user?.id_token;
    try {
      return (await manager.signinSilent())?.id_token;
    } catch (error) {
      if (error instanceof ErrorResponse) return undefined;
      throw unreachable();
    }
  });
}

/** Leaves for the issuer's own sign-out, and rejects if it has none. */
export async function end(): Promise<void> {
  await manager.revokeTokens(["refresh_token"]).catch(() => {});
  // Cognito reads these two in place of the standard parameters.
  await manager
    .signoutRedirect({ extraQueryParams: { client_id, logout_uri: home } })
    .finally(() => manager.removeUser());
}
