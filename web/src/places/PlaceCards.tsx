import { ArrowUpRight, MapPin } from "lucide-react";
import type { PlaceCard } from "@/api/schema";
import { inNewTab, safeUrl } from "@/lib/links";
import "./places.css";

export function PlaceCards({ places }: { places: PlaceCard[] }) {
  return (
    <ul className="places" aria-label="Places">
      {places.map(({ place_id, title, label, attribution, url }) => (
        <li key={place_id}>
          <a className="card row" href={safeUrl(url)?.href} title={attribution} {...inNewTab}>
            <span className="avatar">
              <MapPin />
            </span>
            <span className="grow">
              <strong>{title}</strong>
              <span className="hint" translate="no">
                {label}
              </span>
            </span>
            <ArrowUpRight />
          </a>
        </li>
      ))}
    </ul>
  );
}
