"""OAuth for MCP servers, in steps that each fit in one request. The SDK's own flow needs a process that waits."""

import secrets
from base64 import b64encode
from collections.abc import Iterable, Mapping
from typing import TypeVar
from urllib.parse import quote, urlencode

import httpx2
from mcp.client.auth import PKCEParameters, utils
from mcp.shared.auth import OAuthClientInformationFull, OAuthMetadata, OAuthToken, ProtectedResourceMetadata
from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url
from msgspec import json
from pydantic import BaseModel, ValidationError
from yarl import URL

from parley.core import clock
from parley.core.outbound import NETWORK_ERRORS, Outbound, read_at_most
from parley.tools.mcp.failures import McpFailure, NotAuthorized
from parley.tools.mcp.tokens import Authorizing, OAuthClient, Tokens

M = TypeVar("M", bound=BaseModel)

_AUTHORIZING_SECONDS = 900
_EXPIRY_MARGIN_SECONDS = 30


async def begin(
    outbound: Outbound, server_url: str, challenge: str, redirect_uri: str, client_id: str | None, secret: str | None
) -> tuple[str, Authorizing]:
    """The URL to send the user to, and what `complete` will need."""
    refusal = httpx2.Response(401, headers={b"www-authenticate": challenge.encode(errors="replace")})
    hint = utils.extract_resource_metadata_from_www_auth(refusal)
    places = utils.build_protected_resource_metadata_discovery_urls(hint, server_url)
    protected = await _first(outbound, places, ProtectedResourceMetadata)
    resource = str(protected.resource) if protected else resource_url_from_server_url(server_url)
    if not check_resource_allowed(resource_url_from_server_url(server_url), resource):
        raise McpFailure("The MCP server asks for a token that is meant for another server.")
    issuer = str(protected.authorization_servers[0]) if protected else None
    places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, server_url)
    metadata = await _first(outbound, places, OAuthMetadata)
    if metadata is None or (issuer and not utils.issuers_match(str(metadata.issuer), issuer)):
        raise McpFailure("The MCP server names no authorization server that works. It may want a header instead.")
    await outbound.vet(str(metadata.authorization_endpoint))
    scope = utils.get_client_metadata_scopes(utils.extract_scope_from_www_auth(refusal), protected, metadata)
    in_header = "client_secret_post" not in (metadata.token_endpoint_auth_methods_supported or ["client_secret_post"])
    if client_id is None:
        registered = await _register(outbound, metadata, redirect_uri, scope)
        client_id, secret = registered.client_id, registered.client_secret
        in_header = registered.token_endpoint_auth_method == "client_secret_basic"
    client = OAuthClient(
        id=client_id,
        secret=secret,
        secret_in_header=in_header,
        issuer=str(metadata.issuer),
        token_endpoint=str(metadata.token_endpoint),
        resource=resource,
    )
    proof, state = PKCEParameters.generate(), secrets.token_urlsafe(24)
    query = {
        "response_type": "code",
        "client_id": client_id,
        "redirect_uri": redirect_uri,
        "state": state,
        "code_challenge": proof.code_challenge,
        "code_challenge_method": "S256",
        "resource": resource,
    }
    url = URL(str(metadata.authorization_endpoint)).update_query(query | ({"scope": scope} if scope else {}))
    expires_at = clock.after(_AUTHORIZING_SECONDS)
    return str(url), Authorizing(
        client=client, redirect_uri=redirect_uri, state=state, verifier=proof.code_verifier, expires_at=expires_at
    )


async def complete(outbound: Outbound, begun: Authorizing, code: str) -> Tokens:
    grant = {"code": code, "redirect_uri": begun.redirect_uri, "code_verifier": begun.verifier}
    return await _exchange(outbound, begun.client, {"grant_type": "authorization_code", **grant})


async def refresh(outbound: Outbound, tokens: Tokens) -> Tokens:
    if tokens.refresh_token is None:
        raise NotAuthorized
    fresh = await _exchange(
        outbound, tokens.client, {"grant_type": "refresh_token", "refresh_token": tokens.refresh_token}
    )
    fresh.refresh_token = fresh.refresh_token or tokens.refresh_token
    return fresh


async def _register(
    outbound: Outbound, metadata: OAuthMetadata, redirect_uri: str, scope: str | None
) -> OAuthClientInformationFull:
    request = {
        "client_name": "Parley",
        "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
        "application_type": "web" if redirect_uri.startswith("https:") else "native",
    }
    if metadata.registration_endpoint:
        body, headers = json.encode(request | ({"scope": scope} if scope else {})), {"content-type": "application/json"}
        if client := await _ask(
            outbound, str(metadata.registration_endpoint), OAuthClientInformationFull, headers, body
        ):
            return client
    raise McpFailure("The authorization server did not register Parley. Register an app there, and give its client_id.")


async def _exchange(outbound: Outbound, client: OAuthClient, grant: Mapping[str, str]) -> Tokens:
    form = {**grant, "client_id": client.id, "resource": client.resource}
    headers = {"content-type": "application/x-www-form-urlencoded"}
    if client.secret and client.secret_in_header:
        pair = f"{quote(client.id, safe='')}:{quote(client.secret, safe='')}"
        headers["authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    elif client.secret:
        form["client_secret"] = client.secret
    token = await _ask(outbound, client.token_endpoint, OAuthToken, headers, urlencode(form).encode())
    if token is None:
        raise NotAuthorized
    expires_at = (
        None if token.expires_in is None else clock.after(min(token.expires_in, 10**9) - _EXPIRY_MARGIN_SECONDS)
    )
    return Tokens(
        client=client, access_token=token.access_token, refresh_token=token.refresh_token, expires_at=expires_at
    )


async def _first(outbound: Outbound, urls: Iterable[str], kind: type[M]) -> M | None:
    for url in urls:
        if found := await _ask(outbound, url, kind, {}, None):
            return found
    return None


async def _ask(outbound: Outbound, url: str, kind: type[M], headers: dict[str, str], body: bytes | None) -> M | None:
    method, headers = "POST" if body else "GET", headers | {"accept": "application/json"}
    try:
        async with outbound.request(method, url, headers=headers, body=body, silence_seconds=15) as response:
            return kind.model_validate_json(await read_at_most(response, 2**20)) if response.ok else None
    except ValidationError:
        return None
    except NETWORK_ERRORS:
        raise McpFailure("The authorization server cannot be reached.") from None
