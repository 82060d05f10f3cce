import { Check, Copy, LoaderCircle, type LucideIcon } from "lucide-react";
import { type ComponentProps, useState } from "react";
import { toast } from "./toasts";

interface ButtonProps extends ComponentProps<"button"> {
  look?: "outline" | "primary" | "danger" | "quiet";
  busy?: boolean;
}

export const Spinner = () => <LoaderCircle className="spin" />;

export function Button({ look = "outline", busy, className = "", children, onClick, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      className={`button ${look} ${className}`}
      // A disabled button would lose the keyboard's focus.
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy && <Spinner />}
      {children}
    </button>
  );
}

export function IconButton({
  icon: Icon,
  label,
  className = "",
  ...rest
}: ButtonProps & { icon: LucideIcon; label: string }) {
  return (
    <Button look="quiet" className={`icon ${className}`} aria-label={label} title={label} {...rest}>
      {!rest.busy && <Icon />}
    </Button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(() => setCopied(false), 1500);
    } catch {
      toast("The browser does not let this page copy. Select the text and copy it yourself.");
    }
  }
  return <IconButton icon={copied ? Check : Copy} label={copied ? "Copied" : label} onClick={copy} />;
}
