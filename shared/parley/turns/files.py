"""Puts the text of attached files where a model can read it."""

from collections.abc import Sequence

from parley.attachments.service import Attachments
from parley.chats.models import MessageRecord
from parley.core import limits
from parley.core.events import Attachment
from parley.core.ids import Place


async def with_files_read(attachments: Attachments, history: Sequence[MessageRecord]) -> list[MessageRecord]:
    """Copies whose text includes their files, and whose attachments are images alone. The newest are read first."""
    room, read = limits.REPLAYED_TEXT_BYTES, list(history)

    async def shown(message: MessageRecord, file: Attachment) -> str:
        nonlocal room
        if not file.is_text or message.role != "user" or file.byte_size > room:
            return f"[Attached file, not shown: {file.name}]"
        room -= file.byte_size
        content = await attachments.read(message.owner, Place.of(message.id, "msg").chat_id, file.id)
        return f"[Attached file: {file.name}]\n{content.decode()}\n[End of {file.name}]"

    for position, message in reversed(list(enumerate(history))):
        if files := [each for each in message.attachments if not each.is_image]:
            text = "\n\n".join([*[await shown(message, file) for file in files], message.text])
            read[position] = message.model_copy(update={"text": text, "attachments": images_of(message)})
    return read


def images_of(message: MessageRecord) -> list[Attachment]:
    return [each for each in message.attachments if each.is_image]
