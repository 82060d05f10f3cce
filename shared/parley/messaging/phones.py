"""Ties a phone number to a user.

The code is sent only in reply to a message from that number. So nobody can make Parley text a stranger, WhatsApp
needs no approved template, and a forged sender proves nothing.
"""

import hmac
import secrets

from parley.backends.store import Change, Store, retrying
from parley.core import clock
from parley.core.errors import InvalidRequest, WrongState
from parley.messaging.models import LABELS, MEDIA, Line, Medium, Phone, PhoneView
from parley.messaging.outbox import outgoing
from parley.messaging.twilio import Twilio

KEYWORD = "VERIFY"
_PENDING_SECONDS = 15 * 60
_MOST_CODES = 3
_MOST_GUESSES = 5


class Phones:
    def __init__(self, store: Store, twilio: Twilio) -> None:
        self._store, self._twilio = store, twilio

    async def find(self, owner: str, medium: str) -> Phone | None:
        return await self._store.get(Phone, Phone.key_of(owner, medium))

    async def line(self, address: str) -> Line:
        return await self._store.get(Line, Line.of(address).table_key()) or Line.of(address)

    async def view(self, owner: str, medium: Medium) -> PhoneView:
        account, phone = await self._twilio.account(), await self.find(owner, medium)
        phone = phone if phone and (phone.verified or phone.pending) else None
        return PhoneView(
            medium=medium,
            service_number=account.number_for(medium) if account else None,
            number=phone.number if phone else None,
            status="none" if phone is None else "verified" if phone.verified else "pending",
            chat_id=phone.chat_id if phone else None,
        )

    async def claim(self, owner: str, medium: Medium, number: str) -> None:
        """It answers alike whether or not someone else has the number."""
        view = await self.view(owner, medium)
        if view.service_number is None:
            raise WrongState(f"{LABELS[medium]} is not set up here. An operator can add a Twilio number.")
        if (view.status, view.number) == ("verified", number):
            return

        async def attempt() -> None:
            await self.remove(owner, medium)
            phone = Phone(owner=owner, medium=medium, number=number, pending_until=clock.after(_PENDING_SECONDS))
            line = await self.line(phone.address)
            line.claimant = owner
            await self._store.commit(phone, line)

        await retrying(attempt)

    def send_code(self, phone: Phone) -> list[Change]:
        if phone.codes_sent >= _MOST_CODES:
            return []
        phone.code, phone.codes_sent = phone.code or f"{secrets.randbelow(10**6):06}", phone.codes_sent + 1
        return [phone, *outgoing(phone, f"Your Parley code is {phone.code}. Enter it yourself, and tell it to nobody.")]

    async def verify(self, owner: str, medium: Medium, code: str) -> None:
        """Numbers change hands, so whoever proves one takes it from its former owner."""

        async def attempt() -> None:
            phone = await self.find(owner, medium)
            if phone and phone.verified:
                return
            if phone is None or not phone.pending or phone.guesses >= _MOST_GUESSES:
                raise WrongState("No code is being waited for, or too many were wrong. Enter your number again.")
            if phone.code is None:
                raise WrongState(f"No code has been sent yet. Send {KEYWORD} from your phone to Parley's number.")
            if not hmac.compare_digest(phone.code, code):
                phone.guesses += 1
                await self._store.commit(phone)
                raise InvalidRequest("code: that is not the one that was sent.")
            line = await self.line(phone.address)
            former = await self.find(line.owner, medium) if line.owner else None
            phone.pending_until, phone.code, line.owner, line.claimant = None, None, owner, None
            await self._store.commit(phone, line, *([former.removal()] if former else []))

        await retrying(attempt)

    async def remove(self, owner: str, medium: Medium) -> None:
        async def attempt() -> None:
            if phone := await self.find(owner, medium):
                line = await self.line(phone.address)
                line.owner, line.claimant = (None if each == owner else each for each in (line.owner, line.claimant))
                await self._store.commit(phone.removal(), line if line.owner or line.claimant else line.removal())

        await retrying(attempt)

    async def remove_all(self, owner: str) -> None:
        for medium in MEDIA:
            await self.remove(owner, medium)
