"""Where a task's browser comes from."""

import os
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from parley.core.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser, Playwright

OFF = "off"
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_QUIET_AND_OFFLINE = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
    *("--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"),
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
_UNUSED_FEATURES = (
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton"),
    *("SpareRendererForSitePerProcess", "PaintHolding", "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable"),
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "AvoidCorsURLLoaderRestartOnRedirect", "ThirdPartyStoragePartitioning"),
    *("MediaRouter", "DialMediaRouteProvider", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch"),
    *("Translate", "LensOverlay", "AimEnabled"),
)
LEAN = ["--disable-gpu", f"--disable-features={','.join(_UNUSED_FEATURES)}"]
"""Even headless, each window starts renderers for its own address bar. This list replaces Playwright's."""


class Source(Protocol):
    def connect(self, playwright: "Playwright") -> AbstractAsyncContextManager["Browser"]: ...


@dataclass(frozen=True)
class NoBrowser:
    reason: str


@dataclass(frozen=True)
class Program:
    """A Chromium of its own for each task."""

    path: str
    sandbox: bool

    @asynccontextmanager
    async def connect(self, playwright: "Playwright") -> AsyncIterator["Browser"]:
        async with await playwright.chromium.launch(
            executable_path=self.path,
            args=_QUIET_AND_OFFLINE + LEAN,
            chromium_sandbox=self.sandbox,
            env={name: value for name, value in os.environ.items() if not name.endswith(("_KEY", "_TOKEN"))},
        ) as browser:
            yield browser


@dataclass(frozen=True)
class Endpoint:
    """A browser that is already running, and speaks the Chrome DevTools Protocol."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @asynccontextmanager
    async def connect(self, playwright: "Playwright") -> AsyncIterator["Browser"]:
        async with await playwright.chromium.connect_over_cdp(self.url, headers=dict(self.headers)) as browser:
            yield browser


def on_this_machine(settings: Settings) -> Source | NoBrowser:
    chosen = settings.browser
    if chosen == OFF:
        return NoBrowser("Whoever runs Parley has set PARLEY_BROWSER to off.")
    if not find_spec("playwright"):
        return NoBrowser("Playwright is not installed. Install Parley with its extra: parley[browser].")
    if chosen and "://" in chosen:
        return Endpoint(chosen)
    if path := next(filter(None, map(shutil.which, [chosen] if chosen else _PROGRAMS)), None):
        is_root = os.name == "posix" and os.geteuid() == 0
        return Program(path, sandbox=settings.browser_sandbox and not is_root)
    if chosen:
        return NoBrowser("PARLEY_BROWSER names neither a program nor the URL of a CDP endpoint.")
    return NoBrowser("No Chromium is on PATH. Install one, or name it in PARLEY_BROWSER, and restart Parley.")
