import { ChevronDown } from "lucide-react";
import { Popover } from "radix-ui";
import { lazy, Suspense, useState } from "react";
import { Link } from "wouter";
import { isTouch } from "@/lib/media";
import { useProviders } from "@/providers/providers";
import { Button } from "@/ui/Button";
import { Loaded, Loading } from "@/ui/states";
import { type Choice, resolveModel } from "./models";
import "./models.css";

const ModelList = lazy(() => import("./ModelList"));

export function ModelPicker({
  choice,
  fallback,
  onChoose,
}: {
  choice: Choice;
  fallback?: Choice;
  onChoose: (choice: Choice) => void;
}) {
  const [open, setOpen] = useState(false);
  const query = useProviders();
  const current = resolveModel(query.data, choice, fallback);
  const name = current?.model ?? choice.model ?? (query.data ? "No model" : "Model");

  function choose(provider: string | null, model: string | null) {
    onChoose({ provider, model });
    setOpen(false);
  }

  return (
    <Popover.Root open={open} onOpenChange={setOpen}>
      <Popover.Trigger asChild>
        <Button look="quiet" className="picker" aria-label={`Model: ${name}`}>
          <span className="clip">{name}</span> <ChevronDown />
        </Button>
      </Popover.Trigger>
      <Popover.Content
        className="popover models"
        aria-label="Models"
        align="start"
        sideOffset={4}
        collisionPadding={8}
        onOpenAutoFocus={(event) => isTouch() && event.preventDefault()}
      >
        <Loaded query={query}>
          {(providers) => (
            <Suspense fallback={<Loading />}>
              <ModelList providers={providers} choice={choice} fallback={fallback} choose={choose} />
            </Suspense>
          )}
        </Loaded>
        <div className="row models-foot hint">
          <span className="grow">Prices are per million tokens.</span>
          <Link className="link" href="/settings/providers">
            Providers
          </Link>
        </div>
      </Popover.Content>
    </Popover.Root>
  );
}
