"""The guard only reads these addresses. Nothing here connects to one."""

import asyncio
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parley.core.address_guard import PublicResolver
from parley.core.errors import UrlNotAllowed
from tests.core.test_address_guard import GUARD, Resolver

NETWORKS = ("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "224.0.0.0/4")
PRIVATE = st.one_of([st.ip_addresses(network=network) for network in NETWORKS])
PRIVATE_V6 = st.one_of([st.ip_addresses(network=network) for network in ("::1/128", "fc00::/7", "fe80::/10")])
PIECES = ("..", ".", "%2e", "%2E%2e", "%2F", "%5c", "\\", "/", "a", "?", "#", "@", ":", "[", "]", " ", "\t", "é", "\0")


def spellings(address):
    number, (a, b, c, d) = int(address), address.packed
    halves = f"{number >> 16:x}:{number & 0xFFFF:x}"
    return [
        *(str(address), str(number), hex(number), f"{a}.{number & 0xFFFFFF}", f"0{a:o}.0x{b:x}.{c}.{d}"),
        *(f"[::ffff:{address}]", f"[::{halves}]", f"[64:ff9b::{halves}]", f"[2002:{halves}::]"),
    ]


@given(host=PRIVATE.map(spellings).flatmap(st.sampled_from) | PRIVATE_V6.map("[{}]".format))
def test_a_private_address_is_refused_however_it_is_spelled(host):
    with pytest.raises(UrlNotAllowed):
        GUARD.check(f"https://{host}/")


@given(address=PRIVATE | PRIVATE_V6 | PRIVATE.map("::ffff:{}".format), place=st.integers(0, 2))
def test_a_name_is_refused_wherever_its_private_address_stands(address, place):
    addresses = ["93.184.216.34"] * 2
    addresses.insert(place, str(address))
    with pytest.raises(UrlNotAllowed):
        asyncio.run(PublicResolver(Resolver(*addresses)).resolve("example.com"))


@given(
    start=st.sampled_from(["http://127.0.0.1:11434/v1", "http://127.0.0.1:11434/v1/", "https://", "https://a", ""]),
    rest=st.lists(st.sampled_from(PIECES), max_size=8).map("".join) | st.text(),
)
def test_any_text_is_refused_or_is_https_or_stays_under_the_trusted_url(start, rest):
    with suppress(UrlNotAllowed):
        url = GUARD.check(start + rest)
        if (url.scheme, url.port) != ("https", 443):
            segments = url.path.replace("\\", "/").split("/")
            assert (str(url.origin()), segments[1], ".." in segments) == ("http://127.0.0.1:11434", "v1", False)
