import { useInfiniteQuery } from "@tanstack/react-query";
import { CircleAlert, CircleCheck, Wrench } from "lucide-react";
import { Link } from "wouter";
import { api, body } from "@/api/client";
import type { Analysis, Failure } from "@/api/schema";
import { moment } from "@/lib/format";
import { messageLink } from "@/search/links";
import { Item, Items, Section } from "@/settings/parts";
import { Button } from "@/ui/Button";
import { Notice } from "@/ui/Notice";
import { Empty, Loaded } from "@/ui/states";
import { kept } from "./knowledge";

const PAGE = 10;
const STATUSES: Record<Analysis["status"], string> = {
  queued: "Analysis queued",
  running: "Analyzing",
  done: "Analyzed",
  failed: "Analysis failed",
  skipped: "Not analyzed",
};

export function Failures() {
  const query = useInfiniteQuery({
    ...kept("failures"),
    queryFn: ({ pageParam }) =>
      body(api.GET("/api/failures", { params: { query: { limit: PAGE, cursor: pageParam } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
  return (
    <Section title="Recent failures" about="Runs of the last 90 days that failed, or in which a tool did.">
      <Loaded query={query} empty={<Empty icon={CircleCheck} title="Nothing has failed" />}>
        {(failures) => (
          <Items>
            {failures.map((failure) => (
              <FailureItem key={failure.run_id} failure={failure} />
            ))}
          </Items>
        )}
      </Loaded>
      {query.hasNextPage && (
        <Button look="quiet" busy={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
          Older failures
        </Button>
      )}
    </Section>
  );
}

function FailureItem({ failure }: { failure: Failure }) {
  const { chat_title, error, failed_tools, analysis, created_at } = failure;
  const title = chat_title || "New chat";
  return (
    <Item
      icon={error ? CircleAlert : Wrench}
      title={title}
      badge={analysis && <span className="badge">{STATUSES[analysis.status]}</span>}
      detail={`${moment(created_at)} · ${error?.message ?? `${failed_tools.join(", ")} failed.`}`}
      actions={
        <Link className="button outline" href={messageLink(failure)} aria-label={`Open: ${title}`}>
          Open
        </Link>
      }
    >
      {analysis?.note && <Notice>{analysis.note}</Notice>}
    </Item>
  );
}
