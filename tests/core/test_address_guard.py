"""No test here connects anywhere but to its own listener: names are resolved by a stand-in."""

import asyncio
import socket

import pytest
from aiohttp.abc import AbstractResolver

from parley.core.address_guard import AddressGuard, PublicResolver
from parley.core.errors import UrlNotAllowed
from parley.core.outbound import Outbound

GUARD = AddressGuard(["http://127.0.0.1:11434/v1"])


class Resolver(AbstractResolver):
    def __init__(self, *addresses, port=443):
        self.addresses, self.port = addresses, port

    async def resolve(self, host, port=0, family=0):
        fixed = {"hostname": host, "port": self.port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        return [{**fixed, "host": address} for address in self.addresses]

    async def close(self):
        pass


@pytest.mark.parametrize(
    "url",
    ["https://example.com/v1", "https://example.com:443", "http://127.0.0.1:11434/v1", "http://127.0.0.1:11434/v1/a"],
)
def test_public_https_and_trusted_urls_pass(url):
    assert GUARD.check(url).host


@pytest.mark.parametrize(
    "url",
    [
        *("http://example.com", "https://example.com:8443", "https://me:secret@example.com", "file:///etc/hosts"),
        *("example.com", "https://", "https://[nonsense", "https://example.com:port"),
        *("https://127.0.0.1", "https://127.1", "https://2130706433", "https://0x7f.1", "https://10.0.0.1"),
        *("https://[::1]", "https://[::ffff:127.0.0.1]", "https://[64:ff9b::7f00:1]", "https://[2002:7f00:1::]"),
        *("https://100.64.0.1", "https://224.0.0.1", "https://0.0.0.0", "https://[fe80::1%25eth0]"),
        *("http://127.0.0.1:11434/v10", "http://127.0.0.1:11434/v1/../api", "http://127.0.0.1:11434/v1/..%2Fapi"),
        *("http://127.0.0.1:11435/v1", "https://127.0.0.1:11434/v1", "http://me@127.0.0.1:11434/v1"),
    ],
)
def test_everything_else_is_refused(url):
    with pytest.raises(UrlNotAllowed):
        GUARD.check(url)


def test_one_private_address_among_public_ones_refuses_the_name():
    assert asyncio.run(PublicResolver(Resolver("93.184.216.34")).resolve("example.com"))
    with pytest.raises(UrlNotAllowed):
        asyncio.run(PublicResolver(Resolver("93.184.216.34", "127.0.0.1")).resolve("example.com"))


def test_a_name_that_turns_private_after_it_was_vetted_is_never_connected_to():
    async def story(listener):
        resolver = Resolver("93.184.216.34", port=listener.getsockname()[1])
        outbound = Outbound(GUARD, resolver)
        await outbound.vet("https://rebinding.example")
        resolver.addresses = ["127.0.0.1"]
        with pytest.raises(UrlNotAllowed):
            await outbound.vet("https://rebinding.example")
        with pytest.raises(UrlNotAllowed):
            await outbound.request("GET", "https://rebinding.example", silence_seconds=1).__aenter__()
        await outbound.close()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(story(listener))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
