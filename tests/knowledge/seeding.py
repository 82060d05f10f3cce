"""Writes long chats straight into the store, as an import would."""

from parley.chats.models import NewChat
from tests.support.client import Chat

_SPEAKERS = [("user", "text_input"), ("assistant", "text_output")]


def seeded_chat(deployment, user, texts, **fields):
    async def write():
        chat = await deployment.services.chats.draft(user.id, NewChat(**fields))
        for start in range(0, len(texts), 90):
            batch = texts[start : start + 90]
            messages = [chat.append(*_SPEAKERS[chat.message_count % 2], text, None) for text in batch]
            await deployment.services.store.commit(chat, *messages)
        return chat.id

    return Chat(user, deployment.call(write()))


def number_of(message_id):
    return int(message_id.rpartition("_")[2])
