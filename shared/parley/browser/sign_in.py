"""Fills in a saved login. The model chooses neither the page nor the fields, so it cannot steer a secret anywhere."""

from collections.abc import Awaitable, Callable

from playwright.async_api import ElementHandle, Page

from parley.browser.profiles import Login
from parley.browser.rules import origin_of
from parley.tools.tool import ToolFailure

_PASSWORD = "input[type=password]:not([autocomplete=new-password]):visible"
_TEXT = "input:is([type=text], [type=email], [type=tel], :not([type])):not([readonly], [disabled]):visible"
_ASKS_WHO = (
    ":is([autocomplete~=username], [type=email], [name*=user i], [name*=login i], [name*=ident i], [name*=mail i])"
)
_COMES_BEFORE = "(text, password) => text.form === password.form && !!(text.compareDocumentPosition(password) & 4)"


async def sign_in(page: Page, login: Login, settle: Callable[[], Awaitable[None]]) -> bool:
    """On the sign-in page, as it has just loaded. False if it asks for no login."""
    origin = origin_of(login.sign_in_url)
    if not await _fields(page, origin, _PASSWORD):
        usernames = await _fields(page, origin, _TEXT + _ASKS_WHO)
        if len(usernames) != 1 or await usernames[0].input_value():
            return False
        await usernames[0].fill(login.username)
        await usernames[0].press("Enter")
        await settle()
    passwords = await _fields(page, origin, _PASSWORD)
    if not passwords:
        raise ToolFailure("tool_failed", f"No password was asked for on {origin}, the only origin that may have it.")
    password, frame = passwords[0], await passwords[0].owner_frame()
    texts = await frame.query_selector_all(_TEXT) if frame else []
    if before := [text for text in texts if await text.evaluate(_COMES_BEFORE, password)]:
        await before[-1].fill(login.username)
    await password.fill(login.password)
    await password.press("Enter")
    await settle()
    if await _fields(page, origin, _PASSWORD):
        raise ToolFailure("tool_failed", "The site still asks for a password, so the saved login may be wrong.")
    return True


async def _fields(page: Page, origin: str, selector: str) -> list[ElementHandle]:
    """A handle dies with its document, so one that is found on the origin cannot be filled anywhere else."""
    found = []
    for frame in page.frames:
        handles = await frame.query_selector_all(selector) if origin_of(frame.url) == origin else []
        if origin_of(frame.url) == origin:
            found += handles
    return found
