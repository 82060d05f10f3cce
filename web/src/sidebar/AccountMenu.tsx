import { LogOut, Monitor, Moon, Settings, Sun } from "lucide-react";
import { Link } from "wouter";
import { closeDrawer } from "@/app/TopBar";
import { chooseTheme, useTheme } from "@/app/theme";
import { me, signOut } from "@/auth/session";
import { Menu, MenuChoice, MenuChoices, MenuItem, MenuRule } from "@/ui/Menu";
import { toast } from "@/ui/toasts";

export function AccountMenu() {
  const theme = useTheme();
  const name = me().name ?? me().email ?? "You";
  const trigger = (
    <button type="button" className="side-item grow" aria-label={`Account: ${name}`}>
      <span className="avatar" data-initial={[...name][0]?.toUpperCase()} />
      <span className="clip">{name}</span>
    </button>
  );
  return (
    <div className="row account">
      <Menu trigger={trigger} side="top" align="start">
        <MenuChoices value={theme} onValueChange={chooseTheme} aria-label="Theme">
          <MenuChoice icon={Monitor} value="system">
            System theme
          </MenuChoice>
          <MenuChoice icon={Sun} value="light">
            Light
          </MenuChoice>
          <MenuChoice icon={Moon} value="dark">
            Dark
          </MenuChoice>
        </MenuChoices>
        <MenuRule />
        <MenuItem
          icon={LogOut}
          onSelect={() => signOut().catch((error) => toast(`You are still signed in. ${error.message}`))}
        >
          Sign out
        </MenuItem>
      </Menu>
      <Link href="/settings" className="button icon" aria-label="Settings" title="Settings" onClick={closeDrawer}>
        <Settings />
      </Link>
    </div>
  );
}
