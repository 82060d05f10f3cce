import type { Provider } from "@/api/schema";
import { useProviders } from "@/providers/providers";
import { Notice } from "@/ui/Notice";
import { useDraftFiles } from "./draft";

interface Chosen {
  provider: Provider;
  model: string | null;
}

/** Which of the draft's files failed to upload, and who will see its images if the chosen model cannot. */
export function ImageNotices({ chatId, chosen, remote }: { chatId: string; chosen?: Chosen; remote: boolean }) {
  const files = useDraftFiles(chatId);
  const hasImages = files.some(({ isText }) => !isText);
  return (
    <>
      {hasImages && remote && <Notice tone="warning">A remote agent takes text, and cannot read images.</Notice>}
      {hasImages && chosen && <Routing {...chosen} />}
      {files.map(
        ({ key, name, problem }) =>
          problem && (
            <Notice key={key} tone="danger">
              {name} was not uploaded, so nothing was sent. {problem}
            </Notice>
          ),
      )}
    </>
  );
}

function Routing({ provider, model }: Chosen) {
  const hasEditor = useProviders().data?.some(
    ({ configured, image_models }) => configured && image_models.some(({ edits_here }) => edits_here),
  );
  const card = provider.models.find(({ id }) => id === model);
  if (card?.image_input) return null;
  if (card && provider.image_input_model) {
    return (
      <Notice>
        {model} reads only text, so <strong>{provider.image_input_model}</strong> will answer this message.
      </Notice>
    );
  }
  return hasEditor && card?.tool_calling !== false ? (
    <Notice>{model} cannot see images, but it can have them edited.</Notice>
  ) : (
    <Notice tone="warning">{model} cannot see images. Choose a model that is marked Vision.</Notice>
  );
}
