import { create } from "zustand";

const SECONDS = 6;
const useToast = create<{ message?: string }>(() => ({}));
let timer: number;

export function toast(message: string): void {
  useToast.setState({ message });
  clearTimeout(timer);
  timer = window.setTimeout(() => useToast.setState({ message: undefined }), SECONDS * 1000);
}

/** A popover, so that it shows above an open dialog. */
export function Toast() {
  const { message } = useToast();
  return (
    message && (
      <div className="toast" role="alert" popover="manual" ref={(element) => element?.showPopover()}>
        {message}
      </div>
    )
  );
}
