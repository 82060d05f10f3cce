import { CircleAlert, CircleCheck, Info } from "lucide-react";
import type { ReactNode } from "react";

const ICONS = { plain: Info, good: CircleCheck, warning: Info, danger: CircleAlert };

export function Notice({ tone = "plain", children }: { tone?: keyof typeof ICONS; children: ReactNode }) {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div className="grow">{children}</div>
    </div>
  );
}

export const ErrorNotice = ({ error }: { error?: { message: string } | null }) =>
  error && <Notice tone="danger">{error.message}</Notice>;
