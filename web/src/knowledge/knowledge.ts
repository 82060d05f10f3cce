export const KNOWLEDGE = ["knowledge"];

/** An analysis ends in the background, so the page asks again while it is open and visible. */
export const kept = (name: string) => ({ queryKey: [...KNOWLEDGE, name], staleTime: 0, refetchInterval: 15_000 });

export const onLesson = (lesson_id: string) => ({ params: { path: { lesson_id } } });
