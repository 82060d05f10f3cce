import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";

/** Not modal, which would need an inline style sheet, and not in a portal, so that it works inside a drawer. */
export function Menu({
  trigger,
  children,
  ...placement
}: { trigger: ReactNode } & DropdownMenu.DropdownMenuContentProps) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Content className="popover menu" align="end" sideOffset={4} collisionPadding={8} {...placement}>
        {children}
      </DropdownMenu.Content>
    </DropdownMenu.Root>
  );
}

export function MenuItem({ icon: Icon, children, ...rest }: { icon: LucideIcon } & DropdownMenu.DropdownMenuItemProps) {
  return (
    <DropdownMenu.Item {...rest}>
      <Icon />
      {children}
    </DropdownMenu.Item>
  );
}

export const MenuRule = DropdownMenu.Separator;
export const MenuChoices = DropdownMenu.RadioGroup;

export function MenuChoice({ icon: Icon, value, children }: { icon: LucideIcon; value: string; children: ReactNode }) {
  return (
    <DropdownMenu.RadioItem value={value}>
      <Icon />
      <span className="grow clip">{children}</span>
      <DropdownMenu.ItemIndicator asChild>
        <Check />
      </DropdownMenu.ItemIndicator>
    </DropdownMenu.RadioItem>
  );
}
