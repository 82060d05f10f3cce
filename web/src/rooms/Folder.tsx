import { useInfiniteQuery } from "@tanstack/react-query";
import { FolderOpen } from "lucide-react";
import { api, body } from "@/api/client";
import { day } from "@/lib/format";
import { Empty, Loaded, More } from "@/ui/states";
import { inRoom, ROOMS } from "./rooms";
import { SharedFile } from "./SharedFile";

export function Folder({ roomId }: { roomId: string }) {
  const query = useInfiniteQuery({
    queryKey: [...ROOMS, roomId, "files"],
    queryFn: ({ pageParam: cursor }) =>
      body(api.GET("/api/rooms/{room_id}/files", { params: { ...inRoom(roomId), query: { cursor } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    staleTime: 0,
  });
  const empty = (
    <Empty icon={FolderOpen} title="No files yet">
      Files that are sent here will be listed.
    </Empty>
  );
  return (
    <>
      <Loaded query={query} empty={empty}>
        {(files) =>
          files.map((file) => <SharedFile key={file.id} roomId={roomId} file={file} note={day(file.created_at)} />)
        }
      </Loaded>
      {query.hasNextPage && (
        <More label="Older files" busy={query.isFetching} error={query.error} load={query.fetchNextPage} />
      )}
    </>
  );
}
