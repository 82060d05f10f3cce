import { create } from "zustand";
import { storage } from "@/lib/storage";

export const useTheme = create<string>(() => "system");

function apply(): void {
  const theme = storage.get<string>("theme") ?? "system";
  document.documentElement.dataset.theme = theme;
  useTheme.setState(theme, true);
}

export function chooseTheme(theme: string): void {
  storage.set("theme", theme);
  apply();
}

apply();
storage.onChangeElsewhere("theme", apply);
