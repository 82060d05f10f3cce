"""Replies to phones. Each is written in the commit that ends its run, and stays until Twilio has taken it."""

import textwrap
from contextlib import suppress
from datetime import datetime, timedelta

from parley.backends.due import Due
from parley.backends.store import Change, Store, retrying
from parley.backends.table import LAST, Conflict
from parley.chats.models import ChatRecord
from parley.core import clock
from parley.core.errors import RateLimited
from parley.core.ids import jitter, new_id
from parley.core.telemetry import log
from parley.messaging.models import LABELS, MEDIA, Outgoing, Phone, Taken, TwilioAccount, address_of
from parley.messaging.twilio import LOOKED_BACK, InDoubt, NotSent, Refused, Twilio
from parley.turns.ending import Ending
from parley.turns.engine import Engine
from parley.usage.rate_limit import RateLimit

_BODY_UNITS = 1600
"""Twilio's limit. An emoji counts as two."""
_DOUBT_LASTS = timedelta(seconds=30)
"""Longer than a request can take, so no other process is still making it."""
_FIRST_WAIT, _LONGEST_WAIT, _GIVE_UP = timedelta(seconds=5), timedelta(minutes=15), timedelta(days=1)


def outgoing(phone: Phone, text: str) -> list[Change]:
    """The writes that send this text to the phone."""
    fits = len(text.encode("utf-16-le")) <= 2 * _BODY_UNITS
    width = _BODY_UNITS if fits or max(text) <= "\uffff" else _BODY_UNITS // 2
    parts = textwrap.wrap(text, width, replace_whitespace=False, expand_tabs=False, break_on_hyphens=False)
    reply = Outgoing(
        id=new_id("text"),
        owner=phone.owner,
        medium=phone.medium,
        peer=phone.address,
        chat_id=phone.chat_id,
        parts=parts,
        created_at=clock.now(),
    )
    return [reply, reply.due()]


class Outbox:
    def __init__(self, store: Store, engine: Engine, twilio: Twilio, limit: RateLimit) -> None:
        self._store, self._engine, self._twilio, self._limit = store, engine, twilio, limit

    async def ended(self, ending: Ending) -> None:
        """What is typed into a phone's chat in the page is answered in the page alone."""
        run, chat = ending.run, ending.chat
        if chat.channel not in MEDIA or run.brief or not run.background or run.status == "cancelled":
            return
        phone = await self._store.get(Phone, Phone.key_of(run.owner, chat.channel))
        # A schedule decides for itself which failures its user hears of.
        failure = f"This could not be finished. {run.error.message}" if run.error and not run.origin_id else None
        text = "\n\n".join(filter(None, [ending.text.strip(), ending.notice or failure]))
        if phone and phone.chat_id == chat.id and text:
            ending.changes += outgoing(phone, text)

    async def tell_of_wait(self, due: Due) -> None:
        """The due item is removed in the commit that queues the text, so the phone is told once."""
        run = await self._engine.runs.find(due.owner, due.target)
        for phone in await self._store.get_many(*((Phone, Phone.key_of(due.owner, medium)) for medium in MEDIA)):
            if phone and run and run.approval and phone.chat_id == run.chat_id:
                text = f"I need your approval to use {run.approval.name}. Open this chat in Parley to give it."
                with suppress(Conflict):
                    await self._engine.commit(due.removal(), *outgoing(phone, text))

    async def deliver(self, due: Due) -> datetime | None:
        """A phone's replies go in order, so one that must wait holds back the rest."""
        first, last = (Outgoing.key_of(due.owner, due.target, place) for place in ("", LAST))

        async def attempt() -> datetime | None:
            while oldest := await self._store.between(Outgoing, first, last, limit=1):
                if later := await self._attend(oldest[0]):
                    return later
            return None

        return await retrying(attempt)

    async def _attend(self, reply: Outgoing) -> datetime | None:
        """Takes it out of the outbox, or says when to try again."""
        if reply.tried_at and clock.now() < reply.tried_at + _DOUBT_LASTS:
            return reply.tried_at + _DOUBT_LASTS
        account, phone = await self._store.get_many(
            (TwilioAccount, TwilioAccount.key()), (Phone, Phone.key_of(reply.owner, reply.medium))
        )
        age, number = clock.now() - reply.created_at, account and account.number_for(reply.medium)
        if not (number and phone and phone.address == reply.peer):
            await self._give_up(reply, "The number has been removed.")
        elif age > _GIVE_UP:
            await self._give_up(reply, "Twilio did not take it within a day.")
        else:
            try:
                await self._send(account, address_of(reply.medium, number), reply)
            except (NotSent, InDoubt):
                return clock.now() + min(max(age, _FIRST_WAIT), _LONGEST_WAIT) * jitter()
            except RateLimited as capped:
                await self._give_up(reply, capped.message)
            except Refused as refusal:
                await self._give_up(reply, f"Twilio refused it, with error {refusal}.")
        return None

    async def _send(self, account: TwilioAccount, sender: str, reply: Outgoing) -> None:
        """An attempt is recorded before it is made, so one with no known outcome is looked up and not repeated."""
        taken = Taken(owner=reply.owner, medium=reply.medium)
        taken = await self._store.get(Taken, taken.table_key()) or taken
        while reply.parts:
            text, since = reply.parts[0], reply.tried_at
            alike = await self._twilio.sent_since(account, sender, reply.peer, text, since) if since else []
            if (sid := next((each for each in alike if each not in taken.sids), None)) is None:
                reply.tried_at = clock.now()
                await self._limit.commit_counted(reply.owner, reply)
                try:
                    sid = await self._twilio.send(account, sender, reply.peer, text)
                except NotSent:
                    reply.tried_at = None
                    await self._store.commit(reply)
                    raise
            reply.parts, reply.tried_at, taken.sids = reply.parts[1:], None, [sid, *taken.sids][:LOOKED_BACK]
            await self._store.commit(reply if reply.parts else reply.removal(), taken)

    async def _give_up(self, reply: Outgoing, reason: str) -> None:
        async def attempt() -> None:
            notice: list[Change] = []
            chat = await self._store.get(ChatRecord, ChatRecord.key_of(reply.owner, reply.chat_id or ""))
            if chat and not chat.deleted:
                text = f"A reply was not sent by {LABELS[reply.medium]}. {reason}"
                _, notice = await self._engine.poster.post(chat, "run_update", text)
            if current := await self._store.get(Outgoing, reply.table_key()):
                await self._engine.commit(current.removal(), *notice)

        log("text abandoned", text_id=reply.id, reason=reason)
        await retrying(attempt)
