import { PanelLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { create } from "zustand";
import { useIsNarrow } from "@/lib/media";
import { IconButton } from "@/ui/Button";

/** The sidebar is docked on a wide screen, and a drawer on a narrow one. */
export const useSidebar = create(() => ({ docked: true, drawer: false }));
export const showSidebar = () => useSidebar.setState({ docked: true, drawer: true });
export const hideSidebar = () => useSidebar.setState({ docked: false, drawer: false });
export const closeDrawer = () => useSidebar.setState({ drawer: false });

/** The head of every screen. With children, `title` is left to the tab and to screen readers. */
export function TopBar({ title, children }: { title: string; children?: ReactNode }) {
  const narrow = useIsNarrow();
  const docked = useSidebar((sidebar) => sidebar.docked);
  useEffect(() => {
    document.title = `${title} · Parley`;
  }, [title]);
  return (
    <header className="top-bar">
      {(narrow || !docked) && <IconButton icon={PanelLeft} label="Show chats" onClick={showSidebar} />}
      <h1 className={children ? "unseen" : undefined}>{title}</h1>
      {children}
    </header>
  );
}
