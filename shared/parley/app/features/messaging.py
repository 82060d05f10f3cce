"""Wires in SMS and WhatsApp."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from parley.backends.due import Due
from parley.messaging.inbox import Inbox
from parley.messaging.models import ANSWER_TEXTS, SEND_TEXT
from parley.messaging.outbox import Outbox
from parley.messaging.phones import Phones
from parley.messaging.twilio import Twilio
from parley.runs.models import TELL_OF_WAIT
from parley.usage.rate_limit import RateLimit

if TYPE_CHECKING:
    from parley.app.services import Services


def add(services: "Services") -> None:
    store, engine, settings = services.store, services.engine, services.settings
    twilio = Twilio(store, services.vault, services.outbound, settings.twilio_url)
    phones = Phones(store, twilio)
    inbox = Inbox(store, engine, phones, services.model_calls)
    outbox = Outbox(store, engine, twilio, RateLimit(store, "texts", settings.texts_per_day, "day"))

    tell_in_chat = services.sweeper.handlers[TELL_OF_WAIT]

    async def tell_of_wait(due: Due) -> None:
        await tell_in_chat(due)
        await outbox.tell_of_wait(due)

    engine.finisher.hooks.append(outbox.ended)
    services.users.removal_hooks.append(phones.remove_all)
    services.sweeper.handlers |= {ANSWER_TEXTS: inbox.answer, SEND_TEXT: outbox.deliver, TELL_OF_WAIT: tell_of_wait}

    def router() -> list[APIRouter]:
        from parley.messaging import routes

        return [routes.router(twilio, phones, inbox)]

    services.routers.append(router)
