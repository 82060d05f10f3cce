"""The OAuth state that is kept, sealed, for a server."""

from datetime import datetime

from parley.core.schemas import Schema


class OAuthClient(Schema):
    id: str
    secret: str | None = None
    secret_in_header: bool = False
    issuer: str
    token_endpoint: str
    resource: str


class Authorizing(Schema):
    client: OAuthClient
    redirect_uri: str
    state: str
    verifier: str
    expires_at: datetime


class Tokens(Schema):
    client: OAuthClient
    access_token: str
    refresh_token: str | None = None
    expires_at: datetime | None = None
