import { lazy, Suspense } from "react";
import { useSession } from "@/auth/session";

const SharedPage = lazy(() => import("./SharedPage"));

export const sharedToken = location.pathname.match(/^\/shared\/([^/]+)\/?$/)?.[1];

/** It needs no sign-in, and waits only for the page's settings, which say where the API is. */
export function SharedRoute({ token }: { token: string }) {
  const starting = useSession(({ state }) => state === "starting");
  return <Suspense>{!starting && <SharedPage token={token} />}</Suspense>;
}
