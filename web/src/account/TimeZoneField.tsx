import { me } from "@/auth/session";
import { localZone } from "@/lib/format";
import { SelectField } from "@/ui/Form";

export function TimeZoneField() {
  const current = me().timezone ?? localZone();
  const zones = new Set([current, localZone(), "UTC", ...Intl.supportedValuesOf("timeZone")]);
  return (
    <SelectField label="Time zone" name="timezone" defaultValue={current}>
      {[...zones].sort().map((zone) => (
        <option key={zone} value={zone}>
          {zone.replaceAll("_", " ")}
        </option>
      ))}
    </SelectField>
  );
}
