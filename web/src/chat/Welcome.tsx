import { lazy, Suspense } from "react";
import { me } from "@/auth/session";
import { Logo } from "@/ui/Logo";

const FirstProvider = lazy(() => import("@/providers/FirstProvider"));

export function Welcome({ needsProvider, onConnected }: { needsProvider: boolean; onConnected: () => void }) {
  const name = me().name?.split(" ")[0];
  return (
    <div className="welcome">
      <div>
        <Logo size={44} />
        <h2>{needsProvider ? "Welcome to Parley" : `What’s on your mind${name ? `, ${name}` : ""}?`}</h2>
        <Suspense>{needsProvider && <FirstProvider onDone={onConnected} />}</Suspense>
      </div>
    </div>
  );
}
