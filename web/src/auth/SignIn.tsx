import { useMutation } from "@tanstack/react-query";
import { config } from "@/api/config";
import { Button } from "@/ui/Button";
import { Field, Form } from "@/ui/Form";
import { Logo } from "@/ui/Logo";
import { Notice } from "@/ui/Notice";
import { signInWithIssuer, signInWithKey } from "./session";
import "./auth.css";

export function SignIn({ problem }: { problem?: string }) {
  const withKey = useMutation({ mutationFn: signInWithKey });
  const withIssuer = useMutation({ mutationFn: signInWithIssuer });
  const error = withKey.error?.message ?? withIssuer.error?.message ?? problem;
  return (
    <main className="sign-in">
      <Logo size={52} />
      <h1>Sign in to Parley</h1>
      <div className="card stack">
        {error && <Notice tone="danger">{error}</Notice>}
        {config.oidc && (
          <>
            <Button look="primary" busy={withIssuer.isPending} onClick={() => withIssuer.mutate(Boolean(problem))}>
              Continue with your account
            </Button>
            <p className="divider">or</p>
          </>
        )}
        <Form onSubmit={(field) => withKey.mutate(field("key"))}>
          <Field label="API key" name="key" type="password" placeholder="parley_…" required />
          <Button type="submit" look={config.oidc ? "outline" : "primary"} busy={withKey.isPending}>
            Sign in
          </Button>
        </Form>
      </div>
      {!config.oidc && (
        <p className="hint">
          Open the link that Parley printed when it started, or make a key with <code>parley user add EMAIL</code>.
        </p>
      )}
    </main>
  );
}
