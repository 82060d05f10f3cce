import { CircleAlert, type LucideIcon } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { Button } from "./Button";

export function Loading() {
  return (
    <div className="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
  action,
}: {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}) {
  return (
    <div className="state">
      <Icon />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

export function Failed({ problem, retry }: { problem: string; retry: () => void }) {
  return (
    <Empty
      icon={CircleAlert}
      title="This could not be loaded"
      action={<Button onClick={() => retry()}>Try again</Button>}
    >
      <span role="alert">{problem}</span>
    </Empty>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null; refetch: () => void };
  /** Shown in place of an empty list. */
  empty?: ReactNode;
  children: (data: Data) => ReactNode;
}

/** A query's loading, error and empty states, or else its data. */
export function Loaded<Data>({ query: { data, error, refetch }, empty, children }: LoadedProps<Data>) {
  if (data === undefined) return error ? <Failed problem={error.message} retry={refetch} /> : <Loading />;
  return empty && Array.isArray(data) && data.length === 0 ? empty : children(data);
}

/** The end of a list, which loads more when it is scrolled near. After an error it waits to be pressed. */
export function More({
  label,
  busy,
  error,
  load,
}: {
  label: string;
  busy: boolean;
  error: Error | null;
  load: () => void;
}) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (busy || error || !element.current) return;
    const root = element.current.closest("[data-scroller]");
    const observer = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && load(), {
      root,
      rootMargin: "600px",
    });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, [busy, error, load]);
  return (
    <div className="more" ref={element}>
      {error && <p role="alert">{error.message}</p>}
      <Button look="quiet" busy={busy} onClick={() => load()}>
        {label}
      </Button>
    </div>
  );
}
