"""An attachment as it is stored, and where its bytes are."""

from datetime import datetime
from typing import Literal

from parley.backends.due import Due
from parley.backends.records import Record, chat_partition
from parley.backends.table import Key
from parley.core import clock
from parley.core.events import Attachment
from parley.core.ids import Place

Variant = Literal["full", "thumbnail"]

EXPIRE_ATTACHMENT = "expire_attachment"
STAGED_SECONDS = 24 * 3600


class AttachmentRecord(Attachment, Record):
    owner: str
    chat_id: str
    staged_until: datetime | None = None
    """Set until a message has it."""
    client_draft_id: str | None = None
    client_source: str | None = None

    @staticmethod
    def key_of(owner: str, chat_id: str, attachment_id: str) -> Key:
        return Key(chat_partition(owner, chat_id), f"ATT#{attachment_id}")

    def table_key(self) -> Key:
        return self.key_of(self.owner, self.chat_id, self.id)

    def summary(self) -> Attachment:
        return Attachment(**{field: getattr(self, field) for field in Attachment.model_fields})


def folder_of(owner: str, chat_id: str, attachment_id: str) -> str:
    """Under the chat's own, so that deleting the chat takes it too."""
    return f"{chat_partition(owner, chat_id)}/{attachment_id}"


def upload_blob(attachment_id: str) -> str:
    """A direct upload as it arrived, metadata and all."""
    return f"transient/uploads/{attachment_id}"


def expiry_due(owner: str, chat_id: str, attachment_id: str) -> Due:
    return Due(kind=EXPIRE_ATTACHMENT, owner=owner, target=f"{chat_id}/{attachment_id}", at=clock.after(STAGED_SECONDS))


def generated_id(message_id: str, number: int | None = None) -> str:
    """Of an image made in answer to a message, or the prefix of all such. A retry thus finds what was paid for."""
    return f"{Place.of(message_id, 'msg').id('att')}_" + (f"{number:03}" if number else "")
