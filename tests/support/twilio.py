"""Twilio's Messages API on loopback, and a phone whose webhooks Twilio's own library signs."""

import re
import uuid
from base64 import b64encode
from collections import deque
from email.utils import format_datetime
from urllib.parse import parse_qsl, urlsplit

from twilio.request_validator import RequestValidator

from parley.core import clock
from tests.support.loopback import Loopback, eventually

SID, TOKEN = "AC" + "0123456789abcdef" * 2, "planted-auth-token"
SERVICE_NUMBER = "+14155550100"
SETTINGS = {"account_sid": SID, "auth_token": TOKEN, "sms_number": SERVICE_NUMBER, "whatsapp_number": SERVICE_NUMBER}
WEBHOOK = "/api/twilio/inbound"
LOST = "lost"
"""In `script`: take the message, and hang up with no answer."""


class FakeTwilio(Loopback):
    """`script` holds `LOST`, or a status and an error code, for each of the next sends."""

    def __init__(self):
        self.sent, self.script = [], deque()

    def handle(self, exchange):
        url, credentials = urlsplit(exchange.path), b64encode(f"{SID}:{TOKEN}".encode()).decode()
        if url.path != f"/2010-04-01/Accounts/{SID}/Messages.json":
            return exchange.answer(404, {"code": 20404})
        if exchange.headers["authorization"] != f"Basic {credentials}":
            return exchange.answer(401, {"code": 20003})
        if exchange.command == "GET":
            wanted = dict(parse_qsl(url.query))
            found = [each for each in self.sent if (each["from"], each["to"]) == (wanted["From"], wanted["To"])]
            return exchange.answer(200, {"messages": found[::-1]})
        message = {name.lower(): value for name, value in parse_qsl(exchange.body.decode())}
        step = self.script.popleft() if self.script else None
        if len(message["body"].encode("utf-16-le")) > 3200:
            step = (400, 21617)
        if isinstance(step, tuple):
            return exchange.answer(step[0], {"code": step[1]})
        self.sent.append(message | {"sid": f"SM{uuid.uuid4().hex}", "date_created": format_datetime(clock.now())})
        if step is LOST:
            raise ConnectionError
        return exchange.answer(201, self.sent[-1])


class Handset:
    def __init__(self, twilio, deployment, medium="sms", number="+447700900123"):
        self.twilio, self.deployment, self.medium, self.number = twilio, deployment, medium, number
        prefix = "whatsapp:" if medium == "whatsapp" else ""
        self.address, self.service, self._read = prefix + number, prefix + SERVICE_NUMBER, 0

    def text(self, body, sid=None, *, token=TOKEN, signed_url=None, altered=(), **more):
        sid = sid or f"SM{uuid.uuid4().hex}"
        fields = {"MessageSid": sid, "AccountSid": SID, "From": self.address, "To": self.service, "Body": body, **more}
        signature = RequestValidator(token).compute_signature(signed_url or self.deployment.url + WEBHOOK, fields)
        caller = self.deployment.bearing(None).http
        return caller.post(WEBHOOK, data=fields | dict(altered), headers={"x-twilio-signature": signature})

    @property
    def received(self):
        """Since it was verified."""
        mine = [each for each in self.twilio.sent if (each["from"], each["to"]) == (self.service, self.address)]
        return [each["body"] for each in mine][self._read :]

    def waits_for(self, count=1):
        return eventually(lambda: len(self.received) >= count and self.received, 30)

    def asks_for_code(self, user):
        user.ok("PUT", f"/api/phones/{self.medium}", {"number": self.number})
        return self.gets_code()

    def gets_code(self):
        self._read += len(self.received)
        self.text("Verify")
        code = re.search(r"\d{6}", self.waits_for()[0])[0]
        self._read += 1
        return code

    def verified_by(self, user):
        user.ok("POST", f"/api/phones/{self.medium}/verify", {"code": self.asks_for_code(user)})
        return self
