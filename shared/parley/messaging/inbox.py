"""Takes each message from a phone once, and gives it a turn when those before it have had theirs."""

from datetime import datetime

from parley.accounts.users import UserRecord
from parley.backends.changes import note_change
from parley.backends.due import Due
from parley.backends.store import Change, Store, retrying
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.errors import RateLimited, WrongState
from parley.core.ids import new_id
from parley.messaging.models import ANSWER_TEXTS, LABELS, Medium, Phone, Receipt
from parley.messaging.outbox import outgoing
from parley.messaging.phones import KEYWORD, Phones
from parley.turns.engine import Engine
from parley.turns.launch import Opening
from parley.usage.rate_limit import RateLimit

_MOST_WAITING = 100
_ONLY_TEXT = "I can read only text here."


class Inbox:
    def __init__(self, store: Store, engine: Engine, phones: Phones, model_calls: RateLimit) -> None:
        self._store, self._engine, self._phones, self._model_calls = store, engine, phones, model_calls

    async def receive(self, message_sid: str, sender: str, text: str) -> None:
        """A stranger gets no answer, which would cost the deployment money."""
        medium: Medium = "whatsapp" if sender.startswith("whatsapp:") else "sms"

        async def attempt() -> None:
            if (phone := await self._phone_at(sender, medium, text)) is None:
                return
            receipt = Receipt(owner=phone.owner, message_sid=message_sid)
            seen, user = await self._store.get_many(
                (Receipt, receipt.table_key()), (UserRecord, UserRecord.key_of(phone.owner))
            )
            if user and not user.disabled and not seen:
                await self._engine.commit(receipt, *self._taking(phone, text))

        await retrying(attempt)

    async def answer(self, due: Due) -> datetime | None:
        async def attempt() -> datetime | None:
            while True:
                phone, user = await self._store.get_many(
                    (Phone, Phone.key_of(due.owner, due.target)), (UserRecord, UserRecord.key_of(due.owner))
                )
                if not (phone and phone.inbox and user and not user.disabled):
                    return None
                if later := await self._start_turn(phone, due):
                    return later

        return await retrying(attempt)

    async def _phone_at(self, address: str, medium: Medium, text: str) -> Phone | None:
        line = await self._phones.line(address)
        if line.claimant and text.strip(" .\n").upper() == KEYWORD:
            claimed = await self._phones.find(line.claimant, medium)
            if claimed and claimed.pending and claimed.address == address:
                return claimed
        phone = await self._phones.find(line.owner, medium) if line.owner else None
        return phone if phone and phone.verified and phone.address == address else None

    def _taking(self, phone: Phone, text: str) -> list[Change]:
        if not phone.verified:
            return self._phones.send_code(phone)
        if not text.strip():
            return outgoing(phone, _ONLY_TEXT)
        if len(phone.inbox) >= _MOST_WAITING:
            raise RateLimited(f"{_MOST_WAITING} messages from this phone are already waiting for an answer.", 60)
        phone.inbox.append(text)
        return [phone, Due(kind=ANSWER_TEXTS, owner=phone.owner, target=phone.medium, at=clock.now())]

    async def _start_turn(self, phone: Phone, due: Due) -> datetime | None:
        """The commit that puts the first waiting message in the chat takes it out of the inbox."""
        chat = await self._chat_of(phone)
        try:
            context, _ = await self._engine.contexts.read(phone.owner, chat.id)
        except WrongState as broken:
            message = chat.append("user", "text_input", phone.inbox.pop(0), None)
            await self._engine.commit(phone, chat, message, note_change(phone.owner), *outgoing(phone, broken.message))
            return None
        if later := await self._engine.queue.hold_back(context.chat, due, behind=None):
            return later
        run_id = context.chat.claim()
        context.history.append(context.chat.append("user", "text_input", phone.inbox.pop(0), run_id))
        opening = Opening(self._model_calls, changes=[phone, context.history[-1]])
        try:
            await self._engine.launcher.launch(run_id, context, opening)
        except RateLimited as capped:
            return clock.after(capped.retry_after)
        return None

    async def _chat_of(self, phone: Phone) -> ChatRecord:
        """A new one, the first time and after the user has deleted it."""
        chat = (
            await self._store.get(ChatRecord, ChatRecord.key_of(phone.owner, phone.chat_id)) if phone.chat_id else None
        )
        if chat is None or chat.deleted:
            now, phone.chat_id = clock.now(), new_id("chat")
            chat = ChatRecord(
                id=phone.chat_id,
                owner=phone.owner,
                title=LABELS[phone.medium],
                agent_id="default",
                channel=phone.medium,
                created_at=now,
                updated_at=now,
            )
            await self._store.commit(chat, phone)
        return chat
