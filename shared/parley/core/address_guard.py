"""Decides which URLs a user or a model may send Parley to."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from parley.core.errors import UrlNotAllowed

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_HOW_TO_ALLOW = "To reach a local or private server, whoever runs Parley must list its URL in PARLEY_TRUSTED_URLS."


class AddressGuard:
    def __init__(self, trusted_urls: Iterable[str]) -> None:
        self._trusted = [URL(url) for url in trusted_urls]

    def trusts(self, url: URL) -> bool:
        return any(_lies_under(url, base) for base in self._trusted)

    def check(self, text: str) -> URL:
        """Refuse what the URL itself gives away. `PublicResolver` checks what its name resolves to."""
        try:
            url = URL(text)
            host, port = url.raw_host, url.port
        except ValueError:
            raise UrlNotAllowed("That is not a valid URL.") from None
        if url.scheme not in ("http", "https") or not host:
            raise UrlNotAllowed("A URL must start with https:// and name a host.")
        if url.raw_user is not None or url.raw_password is not None:
            raise UrlNotAllowed("A URL must not hold a user name or a password.")
        if self.trusts(url):
            return url
        if url.scheme != "https" or port != 443 or _is_private_literal(host):
            raise UrlNotAllowed(f"{url.origin()} is not a public HTTPS address on port 443. {_HOW_TO_ALLOW}")
        return url


class PublicResolver(AbstractResolver):
    """Hands the connector only addresses that it has checked, so a name cannot change between check and use."""

    def __init__(self, resolver: AbstractResolver) -> None:
        self._resolver = resolver

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await self._resolver.resolve(host, port, family)
        if not all(_is_public(ip_address(result["host"])) for result in found):
            raise UrlNotAllowed(f"{host} resolves to an address that is not public. {_HOW_TO_ALLOW}")
        return found

    async def close(self) -> None:
        await self._resolver.close()


def _lies_under(url: URL, base: URL) -> bool:
    if (url.scheme, url.raw_host, url.port) != (base.scheme, base.raw_host, base.port):
        return False
    # A server may decode `..%2F` and climb out of the trusted path.
    climbs = ".." in url.path.replace("\\", "/").split("/")
    return not climbs and f"{url.raw_path}/".startswith(f"{base.raw_path.rstrip('/')}/")


def _is_private_literal(host: str) -> bool:
    try:
        # inet_aton also reads the old spellings, such as 127.1 and 0x7f000001.
        return not _is_public(IPv6Address(host) if ":" in host else IPv4Address(socket.inet_aton(host)))
    except (OSError, ValueError):
        return False


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address not in _GLOBAL_UNICAST or address.sixtofour:
            return False
    return address.is_global and not address.is_multicast
