import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

export function Section({
  title,
  about,
  action,
  children,
}: {
  title: string;
  about: string;
  action?: ReactNode;
  children: ReactNode;
}) {
  return (
    <section className="settings-section stack">
      <header>
        <div>
          <h2>{title}</h2>
          <p>{about}</p>
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}

export const Items = ({ children }: { children: ReactNode }) => <ul className="card items">{children}</ul>;

interface ItemProps {
  icon: LucideIcon;
  title: string;
  badge?: ReactNode;
  detail: ReactNode;
  actions: ReactNode;
  children?: ReactNode;
}

export function Item({ icon: Icon, title, badge, detail, actions, children }: ItemProps) {
  return (
    <li>
      <div className="item">
        <span className="avatar">
          <Icon />
        </span>
        <div className="item-text">
          <div className="row wrap">
            <strong>{title}</strong>
            {badge}
          </div>
          <p className="hint">{detail}</p>
        </div>
        <div className="row item-actions">{actions}</div>
      </div>
      {children}
    </li>
  );
}
