import { useMutation } from "@tanstack/react-query";
import { MapPin } from "lucide-react";
import { create } from "zustand";
import type { Location } from "@/api/schema";
import { IconButton } from "@/ui/Button";
import { toast } from "@/ui/toasts";

/** Off in every fresh page. No position is ever put in the browser's storage. */
const useSharing = create<boolean>(() => false);

async function locate(timeout: number): Promise<Location> {
  const { coords, timestamp } = await new Promise<GeolocationPosition>((resolve, reject) =>
    navigator.geolocation.getCurrentPosition(resolve, reject, { maximumAge: 5 * 60_000, timeout }),
  );
  const { latitude, longitude, accuracy } = coords;
  return { latitude, longitude, horizontal_accuracy_m: accuracy, captured_at: new Date(timestamp).toISOString() };
}

/** Where the user is now, if they have chosen to share it. */
export async function sharedLocation(): Promise<Location | undefined> {
  if (!useSharing.getState()) return undefined;
  return await locate(5_000).catch(
    () => void toast("Your location could not be found, so the message goes without it."),
  );
}

export function LocationToggle() {
  const sharing = useSharing();
  const start = useMutation({
    mutationFn: () => locate(20_000),
    onSuccess() {
      useSharing.setState(true, true);
      toast("Your location now goes to the model with each message.");
    },
    onError: () => toast("Your location is not available. Allow it for this site in the browser’s settings."),
  });
  const toggle = () => (sharing ? useSharing.setState(false, true) : start.mutate());
  return (
    <IconButton
      icon={MapPin}
      label="Share my location"
      aria-pressed={sharing}
      busy={start.isPending}
      onClick={toggle}
    />
  );
}
