import { useMutation } from "@tanstack/react-query";
import { Mic } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, body } from "@/api/client";
import { orToast } from "@/api/queries";
import { useProviders } from "@/providers/providers";
import { Button } from "@/ui/Button";
import { toast } from "@/ui/toasts";
import { MOST_SECONDS, record } from "./recording";

export function Dictation({ disabled, onText }: { disabled: boolean; onText: (text: string) => void }) {
  const providers = useProviders().data;
  const stop = useRef<AbortController>(null);
  const [listening, setListening] = useState(false);
  useEffect(() => () => stop.current?.abort(), []);

  const dictate = useMutation({
    async mutationFn() {
      if (providers?.every(({ configured, transcription_model }) => !configured || !transcription_model))
        throw new Error("Voice input needs OpenAI, or a server with a transcription model. Connect one in Settings.");
      stop.current = new AbortController();
      const audio = await record(stop.current.signal, () => setListening(true)).finally(() => setListening(false));
      return (
        audio && (await body(api.POST("/api/transcriptions", { body: { audio, language: navigator.language } }))).text
      );
    },
    onSuccess: (text) => (text ? onText(text) : toast("No speech was heard.")),
    ...orToast,
  });

  const label = listening ? "Finish dictating" : "Dictate";
  const busy = dictate.isPending && !listening;
  return (
    <Button
      look={listening ? "danger" : "quiet"}
      className={listening ? "recording" : "icon"}
      aria-label={label}
      title={label}
      disabled={disabled}
      busy={busy}
      onClick={() => (listening ? stop.current?.abort() : dictate.mutate())}
    >
      {!busy && <Mic />}
      {listening && <Countdown />}
    </Button>
  );
}

function Countdown() {
  const [left, setLeft] = useState(MOST_SECONDS);
  useEffect(() => {
    const timer = setInterval(() => setLeft((seconds) => Math.max(seconds - 1, 0)), 1000);
    return () => clearInterval(timer);
  }, []);
  return `0:${String(left).padStart(2, "0")}`;
}
