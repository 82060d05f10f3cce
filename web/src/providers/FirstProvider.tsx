import { useState } from "react";
import { Segments } from "@/ui/Form";
import { ProviderForm } from "./ProviderForm";
import { useProviders } from "./providers";
import "./providers.css";

export default function FirstProvider({ onDone }: { onDone: () => void }) {
  const providers = useProviders().data ?? [];
  const [id, setId] = useState(providers[0]?.id);
  const options = providers.map(
    ({ id, kind, name }) => [id, kind === "server" ? "Other" : name.replace(/ .*/, "")] as const,
  );
  return (
    <div className="first-provider stack">
      <p>Connect a model provider to start chatting.</p>
      <div className="card stack">
        <Segments label="Provider" options={options} value={id} onChange={setId} />
        <ProviderForm
          key={id}
          onDone={onDone}
          shelf="/api/providers"
          provider={providers.find((each) => each.id === id)}
        />
      </div>
    </div>
  );
}
