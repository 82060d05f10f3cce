import { api, body } from "@/api/client";
import type { ProfileUpdate } from "@/api/schema";
import { me, useSession } from "@/auth/session";
import { localZone } from "@/lib/format";

export async function updateProfile(update: ProfileUpdate): Promise<void> {
  useSession.setState({ me: await body(api.PATCH("/api/me", { body: update })) });
}

/** So that "at six" means six where the user is. If this fails, the next page tries again. */
export function fillInTimeZone(): void {
  if (!me().timezone && me().scope === "admin") updateProfile({ timezone: localZone() }).catch(() => {});
}
