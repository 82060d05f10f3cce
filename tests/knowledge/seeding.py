"""Writes long chats straight into the store, as an import would."""

_SPEAKERS = [("user", "text_input"), ("assistant", "text_output")]


def seeded_chat(deployment, user, texts, **fields):
    return lengthen(deployment, user.chat(**fields), texts)


def lengthen(deployment, chat, texts):
    async def write():
        record = await deployment.services.chats.get(chat.user.id, chat.id)
        for start in range(0, len(texts), 90):
            batch = texts[start : start + 90]
            messages = [record.append(*_SPEAKERS[record.message_count % 2], text, None) for text in batch]
            await deployment.services.store.commit(record, *messages)

    deployment.call(write())
    return chat


def number_of(message_id):
    return int(message_id.rpartition("_")[2])
