"""Users' phones, the operator's Twilio settings, and Twilio's webhook."""

from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response

from parley.core import limits
from parley.core.access import Admin, Operator, Reader
from parley.core.errors import Forbidden, InvalidRequest
from parley.core.schemas import Page
from parley.messaging.inbox import Inbox
from parley.messaging.models import (
    MEDIA,
    Medium,
    NewPhone,
    PhoneCode,
    PhoneView,
    TwilioAccount,
    TwilioSettings,
    TwilioView,
)
from parley.messaging.phones import Phones
from parley.messaging.twilio import Twilio

_WEBHOOK = "/twilio/inbound"
_WEBHOOK_BYTES = 2**20


class _Twiml(Response):
    media_type = "text/xml"


def router(twilio: Twilio, phones: Phones, inbox: Inbox) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["messaging"])

    @routes.get("/phones")
    async def list_phones(caller: Reader) -> Page[PhoneView]:
        """Your number for SMS, and your number for WhatsApp."""
        return Page(items=[await phones.view(caller.id, medium) for medium in MEDIA])

    @routes.put("/phones/{medium}")
    async def claim_phone(medium: Medium, body: NewPhone, caller: Admin) -> PhoneView:
        """Name your number. Then send VERIFY from it to `service_number`, which answers with a code."""
        await phones.claim(caller.id, medium, body.number)
        return await phones.view(caller.id, medium)

    @routes.post("/phones/{medium}/verify")
    async def verify_phone(medium: Medium, body: PhoneCode, caller: Admin) -> PhoneView:
        """Give the code that your phone received."""
        await phones.verify(caller.id, medium, body.code)
        return await phones.view(caller.id, medium)

    @routes.delete("/phones/{medium}", status_code=204)
    async def remove_phone(medium: Medium, caller: Admin) -> None:
        """Forget your number. Its chat stays."""
        await phones.remove(caller.id, medium)

    @routes.get("/operator/twilio")
    async def get_twilio(request: Request, caller: Operator) -> TwilioView:
        """The deployment's Twilio settings, without the token."""
        account = await twilio.account()
        return TwilioView(**dict(account or ()), webhook_url=_webhook_url(request, account))

    @routes.put("/operator/twilio")
    async def save_twilio(body: TwilioSettings, request: Request, caller: Operator) -> TwilioView:
        """Switch on SMS, WhatsApp or both, for every user."""
        await twilio.save(body)
        return await get_twilio(request, caller)

    @routes.delete("/operator/twilio", status_code=204)
    async def remove_twilio(caller: Operator) -> None:
        """Switch them off, and forget the token."""
        await twilio.remove()

    @routes.post(_WEBHOOK, response_class=_Twiml)
    async def receive_text(request: Request) -> _Twiml:
        """Twilio's webhook for incoming messages. Its signature stands in for a token."""
        request.scope[limits.BODY_LIMIT] = _WEBHOOK_BYTES
        pairs = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
        account, signature = await twilio.account(), request.headers.get("x-twilio-signature", "")
        url = _webhook_url(request, account)
        if account is None or not await twilio.signed(account, url, pairs, signature):
            raise Forbidden(f"This request does not bear the signature of this deployment's Twilio account for {url}.")
        fields = dict(pairs)
        if not (fields.get("MessageSid") and fields.get("From")):
            raise InvalidRequest("This is not an incoming message: it lacks MessageSid or From.")
        # Twilio itself answers STOP, START and HELP, and a status callback has no body.
        if "Body" in fields and "OptOutType" not in fields:
            await inbox.receive(fields["MessageSid"], fields["From"], fields["Body"])
        return _Twiml("<Response/>")

    return routes


def _webhook_url(request: Request, account: TwilioAccount | None) -> str:
    base = (account and account.public_url) or str(request.base_url)
    return f"{base.rstrip('/')}/api{_WEBHOOK}"
