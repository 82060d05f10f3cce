import { create } from "zustand";
import { ApiError, api, authority, bearer, body, isPassing } from "@/api/client";
import { config, loadConfig } from "@/api/config";
import type { Me } from "@/api/schema";
import { storage } from "@/lib/storage";

/** `ownKeyId` marks a key that was made for this browser, and so is revoked on sign-out. */
type Credential = { kind: "key"; key: string; ownKeyId?: string } | { kind: "oidc" };

type Session =
  | { state: "starting" }
  | { state: "unreachable"; problem: string }
  | { state: "out"; problem?: string }
  | { state: "in"; me: Me };

const CREDENTIAL = "credential";
const oidc = () => import("./oidc");
const saved = () => storage.get<Credential>(CREDENTIAL);
const whoIs = (key?: string) => body(api.GET("/api/me", { headers: key ? bearer(key) : {} }));

export const useSession = create<Session>(() => ({ state: "starting" }));
const become = (session: Session) => useSession.setState(session, true);

/** For code that runs only while someone is signed in. */
export const me = () => (useSession.getState() as { me: Me }).me;

/** A storage key under which only this user's things are found. */
export const mine = (key: string) => `${me().id}.${key}`;

authority.token = async () => {
  const credential = saved();
  const token = credential?.kind === "oidc" && config.oidc ? await (await oidc()).idToken() : keyOf(credential);
  if (token) return token;
  const ended = new ApiError(401, "unauthenticated", "Your sign-in has ended. Sign in again.");
  authority.refused(ended);
  throw ended;
};

// Each session starts in a fresh page, so that nothing of one user's is left in memory for the next.
authority.refused = () => {
  if (useSession.getState().state !== "in") return;
  location.reload();
};

const keyOf = (credential?: Credential) => (credential?.kind === "key" ? credential.key : undefined);
const keyInLink = () => new URLSearchParams(location.hash.slice(1)).get("key");

export async function startSession(): Promise<void> {
  const arrival = new URL(location.href);
  const linkKey = keyInLink();
  const fromIssuer = arrival.pathname === "/" && arrival.searchParams.has("state");
  if (linkKey || fromIssuer) history.replaceState(null, "", arrival.pathname);
  addEventListener("hashchange", () => keyInLink() && location.reload());
  storage.onChangeElsewhere(CREDENTIAL, () => location.reload());

  try {
    await loadConfig();
  } catch {
    return become({ state: "unreachable", problem: "The page's settings cannot be loaded." });
  }
  let problem: string | undefined;
  try {
    if (linkKey) await redeemLink(linkKey);
    else if (fromIssuer && config.oidc) {
      history.replaceState(null, "", await (await oidc()).finish(arrival.href));
      storage.set(CREDENTIAL, { kind: "oidc" });
    }
  } catch (error) {
    const expired = linkKey && error instanceof ApiError && error.status === 401;
    problem = expired
      ? "This link has expired. Parley prints a new one each time it starts."
      : (error as Error).message;
  }
  if (!saved()) return become({ state: "out", problem });
  try {
    become({ state: "in", me: await whoIs() });
  } catch (error) {
    if (isPassing(error)) return become({ state: "unreachable", problem: (error as Error).message });
    storage.set(CREDENTIAL, undefined);
    become({ state: "out", problem: problem ?? (error as Error).message });
  }
}

/** The link's key expires within a day, so the browser trades it for one of its own. */
async function redeemLink(key: string): Promise<void> {
  const holder = await whoIs(key);
  const former = saved();
  if (former?.kind === "key" && former.ownKeyId && (await whoIs().catch(() => null))?.id === holder.id) return;
  await revokeOwnKey().catch(() => {});
  if (holder.scope !== "admin") return storage.set(CREDENTIAL, { kind: "key", key });
  const own = await body(
    api.POST("/api/keys", { headers: bearer(key), body: { name: "Web browser", scope: "admin" } }),
  );
  storage.set(CREDENTIAL, { kind: "key", key: own.key, ownKeyId: own.id });
}

async function revokeOwnKey(): Promise<void> {
  const credential = saved();
  if (credential?.kind !== "key" || !credential.ownKeyId) return;
  const params = { path: { key_id: credential.ownKeyId } };
  await api.DELETE("/api/keys/{key_id}", { params, headers: bearer(credential.key) });
}

export async function signInWithKey(key: string): Promise<void> {
  if (!/^[!-~]+$/.test(key)) throw new Error("This is not a whole Parley API key. Check what was copied.");
  const holder = await whoIs(key);
  storage.set(CREDENTIAL, { kind: "key", key });
  become({ state: "in", me: holder });
}

export const signInWithIssuer = async (afresh: boolean) => (await oidc()).begin(afresh);

/** Rejects, and stays signed in, if this browser's key could not be revoked. */
export async function signOut(): Promise<void> {
  const throughIssuer = saved()?.kind === "oidc";
  await revokeOwnKey().catch((error) => isPassing(error) && Promise.reject(error));
  for (const key of storage.keysAfter(mine(""))) storage.set(mine(key), undefined);
  storage.set(CREDENTIAL, undefined);
  const goHome = () => location.assign("/");
  authority.refused = () => {};
  if (throughIssuer) await (await oidc()).end().catch(goHome);
  else goHome();
}
