import "./transfer.css";

const POLL_MS = 700;

/** A query's `refetchInterval`, which polls only while a job is at work. */
export const whileRunning = ({ state }: { state: { data?: { status: string }[] } }) =>
  state.data?.some(({ status }) => status === "running") ? POLL_MS : false;

/** With nothing done yet, the bar shows only that there is work. */
export const Progress = ({ label, share }: { label: string; share: number }) => (
  <progress className="transfer-progress" aria-label={label} value={share || undefined} />
);
