import { Component, type ReactNode } from "react";
import { SignIn } from "@/auth/SignIn";
import { useSession } from "@/auth/session";
import { SharedRoute, sharedToken } from "@/sharing/SharedRoute";
import { Failed } from "@/ui/states";
import { Toast } from "@/ui/toasts";
import { Shell } from "./Shell";

export function App() {
  const session = useSession();
  if (sharedToken) return <SharedRoute token={sharedToken} />;
  return (
    <Boundary>
      {session.state === "in" && <Shell />}
      {session.state === "out" && <SignIn problem={session.problem} />}
      {session.state === "unreachable" && <Broken problem={session.problem} />}
      <Toast />
    </Boundary>
  );
}

function Broken({ problem }: { problem: string }) {
  return (
    <main className="shell">
      <Failed problem={problem} retry={() => location.reload()} />
    </main>
  );
}

/** The usual cause is an upgrade, after which the scripts that this page knows of are gone. */
class Boundary extends Component<{ children: ReactNode }> {
  state = { broken: false };
  static getDerivedStateFromError = () => ({ broken: true });

  render() {
    return this.state.broken ? (
      <Broken problem="Parley may have been updated. Your drafts are kept." />
    ) : (
      this.props.children
    );
  }
}
