import { count } from "@/lib/format";

export const counted = (number: number, thing: string) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;
