const SAMPLE_RATE = 16_000;
export const MOST_SECONDS = 30;

/** Records until `stop` is aborted or the time is up, and gives 16 kHz mono 16-bit WAV in base64. */
export async function record(stop: AbortSignal, onStart: () => void): Promise<string | undefined> {
  const microphone = await openMicrophone();
  try {
    if (stop.aborted) return undefined;
    const recorder = new MediaRecorder(microphone);
    const recorded = new Promise<BlobEvent>((resolve) => recorder.addEventListener("dataavailable", resolve));
    recorder.start();
    onStart();
    const timer = setTimeout(() => recorder.stop(), MOST_SECONDS * 1000);
    stop.addEventListener("abort", () => recorder.stop());
    const { data } = await recorded;
    clearTimeout(timer);
    // A recording that is stopped at once holds nothing to decode.
    const samples = await samplesOf(data).catch(() => undefined);
    return samples && (await base64(wav(samples)));
  } finally {
    for (const track of microphone.getTracks()) track.stop();
  }
}

async function openMicrophone(): Promise<MediaStream> {
  if (!isSecureContext) throw new Error("Browsers allow the microphone only on HTTPS or localhost.");
  return await navigator.mediaDevices
    .getUserMedia({ audio: true })
    .catch(() => Promise.reject(new Error("The microphone is not available. Allow it for this site in the browser.")));
}

/** The browser resamples as it decodes, and mixes to one channel as it renders. */
async function samplesOf(recording: Blob): Promise<Float32Array> {
  const buffer = await new OfflineAudioContext(1, 1, SAMPLE_RATE).decodeAudioData(await recording.arrayBuffer());
  const mixer = new OfflineAudioContext(1, Math.min(buffer.length, MOST_SECONDS * SAMPLE_RATE), SAMPLE_RATE);
  const source = new AudioBufferSourceNode(mixer, { buffer });
  source.connect(mixer.destination);
  source.start();
  return (await mixer.startRendering()).getChannelData(0);
}

function wav(samples: Float32Array): Blob {
  const sound = Int16Array.from(samples, (sample) => Math.max(-1, Math.min(1, sample)) * 0x7fff);
  const [pcm, channels, bytesPerSample] = [1, 1, 2];
  return new Blob([
    "RIFF",
    Uint32Array.of(36 + sound.byteLength),
    "WAVEfmt ",
    Uint32Array.of(16),
    Uint16Array.of(pcm, channels),
    Uint32Array.of(SAMPLE_RATE, SAMPLE_RATE * bytesPerSample),
    Uint16Array.of(bytesPerSample, 8 * bytesPerSample),
    "data",
    Uint32Array.of(sound.byteLength),
    sound,
  ]);
}

function base64(blob: Blob): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.readAsDataURL(blob);
  });
}
