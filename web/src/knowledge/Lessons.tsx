import { useQuery } from "@tanstack/react-query";
import { Lightbulb, Pencil, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { api, body } from "@/api/client";
import { orToast, useChange } from "@/api/queries";
import type { Improvements, Lesson } from "@/api/schema";
import { count, day } from "@/lib/format";
import { messageLink } from "@/search/links";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { TextField } from "@/ui/Form";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { KNOWLEDGE, kept, onLesson } from "./knowledge";

const LONGEST_LESSON = 500;
const ORDER = ["pending", "accepted", "rejected"];
const ORIGINS = { owner: "Written by you", agent: "Proposed by an agent", analysis: "From a failed turn" };
const HOLDS = {
  policy: undefined,
  outside_text: "Text that you did not type, such as a tool’s result or a web page, may have shaped this.",
  prompt_full: "The prompt is full, so accepting this will leave a lesson out of it.",
};

export function Lessons({ budget }: { budget?: Improvements }) {
  const [writing, setWriting] = useState(false);
  const query = useQuery({ ...kept("lessons"), queryFn: async () => (await body(api.GET("/api/lessons"))).items });
  const used = budget?.prompt_characters
    ? ` They take ${count(budget.prompt_characters)} of ${count(budget.prompt_budget)} characters.`
    : "";
  return (
    <Section
      title="Lessons"
      about={`Accepted lessons are given to your agents in every chat.${used}`}
      action={
        <Button onClick={() => setWriting(true)}>
          <Plus /> New lesson
        </Button>
      }
    >
      <Loaded
        query={query}
        empty={
          <Empty icon={Lightbulb} title="No lessons yet">
            Write one, such as “Give distances in kilometres.”
          </Empty>
        }
      >
        {(lessons) => (
          <div className="lessons">
            <Items>
              {lessons
                .toSorted((one, other) => ORDER.indexOf(one.status) - ORDER.indexOf(other.status))
                .map((lesson) => (
                  <LessonItem key={lesson.id} lesson={lesson} />
                ))}
            </Items>
          </div>
        )}
      </Loaded>
      {writing && <LessonDialog onClose={() => setWriting(false)} />}
    </Section>
  );
}

function LessonItem({ lesson }: { lesson: Lesson }) {
  const { id, text, status, origin, evidence, held_for, created_at } = lesson;
  const [dialog, setDialog] = useState<"edit" | "delete">();
  const close = () => setDialog(undefined);
  const decide = useChange(
    (status: "accepted" | "rejected") => api.PATCH("/api/lessons/{lesson_id}", { ...onLesson(id), body: { status } }),
    KNOWLEDGE,
  );
  const verdict = (label: string, next: "accepted" | "rejected") => (
    <Button
      aria-label={`${label}: ${text}`}
      busy={decide.isPending && decide.variables === next}
      onClick={() => decide.mutate(next, orToast)}
    >
      {label}
    </Button>
  );
  const hold = held_for && HOLDS[held_for];
  return (
    <Item
      icon={Lightbulb}
      title={text}
      badge={<Standing {...lesson} />}
      detail={
        <>
          {ORIGINS[origin]} · {day(created_at)}
          {evidence.map((each, position) => (
            <span key={each.id}>
              {" · "}
              <Link className="link" href={messageLink(each)}>
                Evidence{evidence.length > 1 && ` ${position + 1}`}
              </Link>
            </span>
          ))}
        </>
      }
      actions={
        <>
          {status !== "accepted" && verdict("Accept", "accepted")}
          {status === "pending" && verdict("Reject", "rejected")}
          <IconButton icon={Pencil} label={`Edit: ${text}`} onClick={() => setDialog("edit")} />
          <IconButton icon={Trash2} label={`Delete: ${text}`} onClick={() => setDialog("delete")} />
        </>
      }
    >
      {hold && <Notice tone="warning">{hold}</Notice>}
      {dialog === "edit" && <LessonDialog lesson={lesson} onClose={close} />}
      {dialog === "delete" && (
        <FormDialog
          title="Delete this lesson?"
          action="Delete"
          danger
          onClose={close}
          changes={[KNOWLEDGE]}
          submit={() => api.DELETE("/api/lessons/{lesson_id}", onLesson(id))}
        >
          <p>“{text}” will be forgotten. An agent may propose it again.</p>
        </FormDialog>
      )}
    </Item>
  );
}

function Standing({ status, in_prompt }: Lesson) {
  if (status === "pending") return <span className="badge warning">To review</span>;
  if (status === "rejected") return <span className="badge">Rejected</span>;
  return in_prompt ? <span className="badge good">In use</span> : <span className="badge">No room in the prompt</span>;
}

function LessonDialog({ lesson, onClose }: { lesson?: Lesson; onClose: () => void }) {
  return (
    <FormDialog
      title={lesson ? "Edit lesson" : "New lesson"}
      action="Save"
      onClose={onClose}
      changes={[KNOWLEDGE]}
      submit={(field) => {
        const body = { text: field("text") };
        return lesson
          ? api.PATCH("/api/lessons/{lesson_id}", { ...onLesson(lesson.id), body })
          : api.POST("/api/lessons", { body });
      }}
    >
      <TextField label="Lesson" name="text" rows={3} required maxLength={LONGEST_LESSON} defaultValue={lesson?.text} />
    </FormDialog>
  );
}
