"""A room's files. Each is its uploader's alone until a message publishes it, and expires if none does."""

from collections.abc import AsyncIterator, Sequence

from parley.attachments.direct import DirectUploads, PendingUpload, UploadGrant
from parley.attachments.models import STAGED_SECONDS, upload_blob
from parley.backends.due import Due
from parley.backends.ports import Blobs
from parley.backends.records import DEPLOYMENT
from parley.backends.store import Store, retrying
from parley.core import clock
from parley.core.errors import InvalidRequest, NotFound
from parley.core.ids import new_id
from parley.core.schemas import Page
from parley.rooms import limits
from parley.rooms.models import RoomFile
from parley.rooms.records import EXPIRE_FILE, FileRecord, room_partition
from parley.rooms.service import Rooms


class Files:
    def __init__(self, store: Store, blobs: Blobs, uploads: DirectUploads, rooms: Rooms) -> None:
        self._store, self._blobs, self._uploads, self._rooms = store, blobs, uploads, rooms

    async def stage(self, user_id: str, room_id: str, file_id: str, name: str, data: bytes) -> FileRecord:
        if not 0 < len(name) <= limits.FILE_NAME_CHARACTERS:
            raise InvalidRequest(f"file: its name must have 1 to {limits.FILE_NAME_CHARACTERS} characters.")
        if not data:
            raise InvalidRequest("file: it is empty.")
        await self._store.commit(_expiry(room_id, file_id))  # First, so a crash strands no blob.
        await self._blobs.put(_blob(room_id, file_id), data)
        file = FileRecord(
            id=file_id, room_id=room_id, name=name, byte_size=len(data), uploader_id=user_id, created_at=clock.now()
        )

        async def attempt() -> FileRecord:
            _, seat, (twin,) = await self._rooms.enter(user_id, room_id, (FileRecord, file.table_key()))
            if twin is None:
                await self._store.commit(file, seat.unchanged())
            return twin or file

        return await retrying(attempt)

    async def begin_upload(self, user_id: str, room_id: str, name: str) -> UploadGrant:
        await self._rooms.enter(user_id, room_id)
        upload = PendingUpload(
            id=new_id("file"), owner=user_id, place=room_id, max_bytes=limits.FILE_BYTES, details={"name": name}
        )
        return await self._uploads.grant(upload, _expiry(room_id, upload.id))

    async def complete_upload(self, user_id: str, room_id: str, upload_id: str) -> FileRecord:
        """Asking again gives the same file, whose bytes can no longer be changed."""
        _, _, (staged,) = await self._rooms.enter(user_id, room_id, (FileRecord, FileRecord.key_of(room_id, upload_id)))
        upload = await self._uploads.find(user_id, room_id, upload_id)
        if staged or upload is None:
            return await self.get(user_id, room_id, upload_id)
        file = await self.stage(user_id, room_id, upload.id, upload.details["name"], await self._uploads.read(upload))
        await self._uploads.close(upload)
        return file

    async def get(self, user_id: str, room_id: str, file_id: str) -> FileRecord:
        _, _, found = await self._rooms.enter(user_id, room_id, (FileRecord, FileRecord.key_of(room_id, file_id)))
        file: FileRecord | None = found[0]
        if file is None or not (file.seq or file.uploader_id == user_id):
            raise NotFound("file", file_id)
        return file

    def content(self, file: FileRecord) -> AsyncIterator[bytes]:
        return self._blobs.get(_blob(file.room_id, file.id))

    async def page(self, user_id: str, room_id: str, limit: int, cursor: str | None) -> Page[RoomFile]:
        await self._rooms.enter(user_id, room_id)
        return await self._store.index_page(FileRecord, FileRecord.list_of(room_id), limit, cursor, descending=True)

    async def expire(self, due: Due) -> None:
        room_id, _, file_id = due.target.partition("/")
        await self._blobs.delete(upload_blob(file_id))
        if file := await self._store.get(FileRecord, FileRecord.key_of(room_id, file_id)):
            if file.seq:
                return
            await self._store.commit(file.removal())  # Fails if a message has just published it.
        await self._blobs.delete(_blob(room_id, file_id))


def publish(sender_id: str, ids: Sequence[str], files: Sequence[FileRecord | None], seq: int) -> list[FileRecord]:
    """The files that message `seq` is the first to carry. They belong in its commit."""
    published = []
    for file_id, file in zip(ids, files, strict=True):
        if file is None or file.uploader_id != sender_id:
            raise InvalidRequest(f"file_ids: you have no {file_id} in this room, or it expired. Upload it here.")
        if file.seq is None:
            file.seq = seq
            published.append(file)
    return published


def _blob(room_id: str, file_id: str) -> str:
    """Under the room's own folder, so that purging the room takes it too."""
    return f"{room_partition(room_id)}/{file_id}"


def _expiry(room_id: str, file_id: str) -> Due:
    return Due(kind=EXPIRE_FILE, owner=DEPLOYMENT, target=f"{room_id}/{file_id}", at=clock.after(STAGED_SECONDS))
