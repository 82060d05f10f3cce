"""An OpenID Connect issuer on loopback."""

import time
import uuid

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.loopback import Loopback

AUDIENCE = "parley-web"


class Issuer(Loopback):
    def __init__(self):
        self.fetches = 0
        self.rotate()

    def rotate(self):
        self.key, self.key_id = rsa.generate_private_key(65537, 2048), uuid.uuid4().hex

    def settings(self, *allowed):
        return {"oidc_issuer": self.origin, "oidc_audience": ["parley-mobile", AUDIENCE], "oidc_allow": list(allowed)}

    def token(self, email="person@example.com", **claims):
        usual = {"iss": self.origin, "aud": AUDIENCE, "sub": "subject-1", "exp": time.time() + 600}
        claims = usual | {"email": email, "email_verified": True} | claims
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.key, "RS256", headers={"kid": self.key_id})

    def handle(self, exchange):
        if exchange.path == "/.well-known/openid-configuration":
            return exchange.answer(200, {"issuer": self.origin, "jwks_uri": f"{self.origin}/keys"})
        self.fetches += 1
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        return exchange.answer(200, {"keys": [{**public, "kid": self.key_id, "alg": "RS256", "use": "sig"}]})
