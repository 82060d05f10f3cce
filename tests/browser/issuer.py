"""An issuer with a sign-in page, shaped like Cognito: its endpoints are on another origin than its name."""

import base64
import hashlib
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.issuer import Issuer
from tests.support.loopback import Loopback

CLIENT = "parley-page"
_CORS = {"access-control-allow-origin": "*"}


class HostedIssuer(Issuer):
    def __enter__(self):
        self.hosted = _Hosted(self).__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.hosted.__exit__()
        super().__exit__()

    def settings(self, *allowed):
        return super().settings(*allowed) | {"oidc_audience": [CLIENT, "parley-mobile"]}

    def handle(self, exchange):
        if exchange.path != "/.well-known/openid-configuration":
            return super().handle(exchange)
        names = ("authorization", "token", "revocation", "end_session")
        endpoints = {f"{name}_endpoint": f"{self.hosted.origin}/{name}" for name in names}
        return exchange.answer(200, {"issuer": self.origin, "jwks_uri": f"{self.origin}/keys", **endpoints}, _CORS)


class _Hosted(Loopback):
    """The first ID token is about to expire, so the page has to refresh it."""

    def __init__(self, issuer):
        self._issuer, self._challenge, self.seen = issuer, None, []

    def handle(self, exchange):
        url = urlsplit(exchange.path)
        asked = dict(parse_qsl(url.query or exchange.body.decode()))
        if asked.get("client_id") != CLIENT:
            return exchange.answer(400, {"error": "invalid_client"}, _CORS)
        self.seen.append(asked.get("grant_type", url.path))
        match url.path:
            case "/authorization":
                self._challenge = asked["code_challenge"]
                back = f"{asked['redirect_uri']}?{urlencode({'code': 'the-code', 'state': asked['state']})}"
                return exchange.answer(302, headers={"location": back})
            case "/end_session":
                return exchange.answer(302, headers={"location": asked["logout_uri"]})
            case "/token" if asked.get("refresh_token") == "the-refresh-token":
                return exchange.answer(200, self._tokens(3600), _CORS)
            case "/token" if _challenge_of(asked.get("code_verifier", "")) == self._challenge:
                return exchange.answer(200, self._tokens(30) | {"refresh_token": "the-refresh-token"}, _CORS)
        return exchange.answer(200 if url.path == "/revocation" else 400, {}, _CORS)

    def _tokens(self, seconds):
        id_token = self._issuer.token(aud=CLIENT, exp=int(time.time()) + seconds)
        return {"id_token": id_token, "access_token": "not-for-parley", "token_type": "Bearer", "expires_in": 3600}


def _challenge_of(verifier):
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
