import type { QueryKey } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { useChange } from "@/api/queries";
import { Button, IconButton } from "./Button";
import { Form, type ReadField } from "./Form";
import { ErrorNotice } from "./Notice";

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ReactNode;
}

/** The browser's own modal, which holds the focus, closes on Escape, and gives the focus back. */
function Modal({
  title,
  onClose,
  children,
  ...rest
}: DialogProps & { className: string; onPointerDown?: React.PointerEventHandler }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      ref={element}
      aria-label={title}
      onClose={(event) => event.target === event.currentTarget && !event.currentTarget.open && onClose()}
      {...rest}
    >
      {children}
    </dialog>
  );
}

export function Drawer({ side, ...rest }: DialogProps & { side: "start" | "end" }) {
  return (
    <Modal
      className={`drawer ${side}`}
      onPointerDown={(event) => event.target === event.currentTarget && rest.onClose()}
      {...rest}
    />
  );
}

export function Dialog({ children, ...rest }: DialogProps) {
  return (
    <Modal className="dialog" {...rest}>
      <div className="stack">
        <h2>{rest.title}</h2>
        {children}
        <IconButton className="dismiss" icon={X} label="Close" onClick={rest.onClose} />
      </div>
    </Modal>
  );
}

interface FormDialogProps<Result> extends DialogProps {
  action: string;
  danger?: boolean;
  submit: (field: ReadField) => Promise<Result>;
  changes: QueryKey[];
  /** In place of `onClose`, after a success. */
  onDone?: (result: Result) => void;
}

/** A form that makes one request, shows its error, and closes when it succeeds. */
export function FormDialog<Result>({
  action,
  danger,
  submit,
  changes,
  onDone,
  children,
  ...dialog
}: FormDialogProps<Result>) {
  const change = useChange(submit, ...changes);
  return (
    <Dialog {...dialog}>
      <Form onSubmit={(field) => change.mutate(field, { onSuccess: onDone ?? dialog.onClose })}>
        {children}
        <ErrorNotice error={change.error} />
        <div className="actions">
          <Button onClick={dialog.onClose}>Cancel</Button>
          <Button type="submit" look={danger ? "danger" : "primary"} busy={change.isPending}>
            {action}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
