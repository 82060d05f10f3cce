"""Decides which of a conversation's images a model sees, and reads only those."""

import asyncio
from base64 import b64encode
from collections.abc import Sequence

from parley.attachments.service import Attachments
from parley.chats.models import Message
from parley.core import limits
from parley.core.events import Attachment
from parley.providers.catalog import ModelCard


def shown_images(window: Sequence[Message], model: ModelCard) -> dict[str, list[Attachment]]:
    """By message id: the question's images, and those of earlier messages, newest first, while the budgets last."""
    if not model.image_input:
        return {}
    *earlier, question = window
    shown, count, size = {question.id: question.attachments}, 0, 0
    for message in reversed(earlier):
        if message.role == "user" and message.attachments:
            count, size = count + len(message.attachments), size + sum(each.byte_size for each in message.attachments)
            if count > limits.REPLAYED_IMAGES or size > limits.REPLAYED_IMAGE_BYTES:
                break
            shown[message.id] = message.attachments
    return shown


def image_note(message: Message, shown: bool) -> str:
    """For the timeline. It says that there are images, and nothing of what is in them."""
    if not message.attachments:
        return ""
    images = "1 image" if len(message.attachments) == 1 else f"{len(message.attachments)} images"
    origin = "generated" if message.role == "assistant" else "attached"
    return f" ({images} {origin})" if shown else f" ({images} {origin}, which you cannot see; do not describe them)"


async def data_urls(attachments: Attachments, owner: str, chat_id: str, images: Sequence[Attachment]) -> list[str]:
    """They exist for one request, and are stored nowhere."""

    async def one(image: Attachment) -> str:
        data = await attachments.read(owner, chat_id, image.id)
        return f"data:{image.mime_type};base64,{(await asyncio.to_thread(b64encode, data)).decode()}"

    return await asyncio.gather(*map(one, images))
