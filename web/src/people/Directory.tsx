import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { UsersRound } from "lucide-react";
import { type ReactNode, useDeferredValue, useState } from "react";
import { api, body } from "@/api/client";
import type { Person } from "@/api/schema";
import { me } from "@/auth/session";
import { Field } from "@/ui/Form";
import { Empty, Loaded, More } from "@/ui/states";
import { Face } from "./Face";
import "./people.css";

/** A search of everyone else who has signed in, with `action` beside each. */
export function Directory({ action }: { action: (person: Person) => ReactNode }) {
  const [search, setSearch] = useState("");
  const q = useDeferredValue(search.trim());
  const query = useInfiniteQuery({
    queryKey: ["people", q],
    queryFn: ({ pageParam, signal }) =>
      body(api.GET("/api/people", { params: { query: { q, cursor: pageParam } }, signal })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items).filter(({ id }) => id !== me().id),
    placeholderData: keepPreviousData,
  });
  const nobody = (
    <Empty icon={UsersRound} title={q ? "Nobody matches" : "Nobody else is here yet"}>
      People are listed once they have signed in.
    </Empty>
  );
  return (
    <>
      <Field
        label="Find people"
        type="search"
        placeholder="Name or email"
        maxLength={254}
        value={search}
        onChange={(event) => setSearch(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      />
      <Loaded query={query} empty={!query.hasNextPage && nobody}>
        {(people) => (
          <ul className="entries">
            {people.map((person) => (
              <PersonEntry key={person.id} person={person}>
                {action(person)}
              </PersonEntry>
            ))}
          </ul>
        )}
      </Loaded>
      {query.hasNextPage && (
        <More label="More people" busy={query.isFetching} error={query.error} load={query.fetchNextPage} />
      )}
    </>
  );
}

export const PersonEntry = ({ person, children }: { person: Person; children: ReactNode }) => (
  <Entry mark={<Face {...person} />} title={person.name} detail={person.email}>
    {children}
  </Entry>
);

interface EntryProps {
  mark: ReactNode;
  title: string;
  detail: ReactNode;
  children: ReactNode;
}

export function Entry({ mark, title, detail, children }: EntryProps) {
  return (
    <li className="row">
      {mark}
      <div className="grow">
        <p className="clip" title={title}>
          <bdi>{title}</bdi>
        </p>
        <p className="hint clip">{detail}</p>
      </div>
      {children}
    </li>
  );
}
