"""`parley doctor`: tries what can work on a laptop and still be broken in a deployment."""

import asyncio
import io
import os
import time
from contextlib import suppress

from parley.cli.client import Client, Refused, RunEvent
from parley.cli.render import printable
from parley.core.errors import SetupError
from parley.core.ids import new_token
from parley.runs.models import Run

_CHECK_SECONDS = 120
_TOO_QUICK_SECONDS = 0.1


class Unwell(SetupError):
    pass


def examine(client: Client) -> bool:
    """Prints a line for each check, and says whether all passed."""

    async def run() -> bool:
        async with client:
            results = []
            for name, check in _CHECKS.items():
                try:
                    async with asyncio.timeout(_CHECK_SECONDS):
                        passed, finding = True, await check(client)
                except (SetupError, TimeoutError) as error:
                    passed, finding = False, str(error) or f"It had not finished after {_CHECK_SECONDS} s."
                print(printable(f"{'ok' if passed else 'FAILED':<8}{name:<12}{finding}"), flush=True)
                results.append(passed)
                if not results[0]:
                    break
            return all(results)

    return asyncio.run(run())


async def _check_auth(client: Client) -> str:
    me = await client.call("GET", "me")
    async with Client(client.url, "not-a-key") as stranger:
        with suppress(Refused):
            await stranger.call("GET", "me")
            raise Unwell("A wrong key was let in. Something in front of Parley is caching its answers.")
    return f"Signed in as {me['email'] or me['id']}, and a wrong key is refused."


async def _check_stream(client: Client) -> str:
    async with _Probe(client, count_to=60) as probe:
        began = time.monotonic()
        arrivals = [(time.monotonic(), event) async for event in client.send(probe.chat_id, probe.message)]
        (first, _), (last, ending) = arrivals[0], arrivals[-1]
        run = await _require(client, ending, "run_completed")
    took = ((run.ended_at or run.created_at) - run.created_at).total_seconds()
    if took < _TOO_QUICK_SECONDS:
        raise Unwell("The model answered too quickly to tell whether the stream is incremental.")
    if last - first < took / 2:
        raise Unwell(f"The reply took {took:.1f} s to write and arrived all at once. Something is buffering it.")
    pieces = [at for at, event in arrivals if event.kind == "message_delta"]
    return f"First text after {pieces[0] - began:.2f} s, then {len(pieces)} pieces over {last - pieces[0]:.2f} s."


async def _check_cancel(client: Client) -> str:
    async with _Probe(client, count_to=2000) as probe:
        async for event in client.send(probe.chat_id, probe.message):
            if event.kind == "run_started":
                asked = time.monotonic()
                await client.call("POST", "runs", event.run_id, "cancel")
        await _require(client, event, "run_cancelled")
        return f"The reply stopped {time.monotonic() - asked:.2f} s after it was asked to."


async def _check_background(client: Client) -> str:
    async with _Probe(client, count_to=3) as probe:
        began = time.monotonic()
        accepted = await client.call("POST", "chats", probe.chat_id, "messages", body=probe.message)
        events = [event async for event in client.follow(accepted["run_id"])]
        run = await _require(client, events[-1], "run_completed")
        return f"The execution {run.execution} answered in {time.monotonic() - began:.2f} s."


async def _check_upload(client: Client) -> str:
    from PIL import Image

    # Noise does not compress, so this is past what a Lambda request or reply can carry, as a full-size photo is.
    noise = io.BytesIO()
    Image.frombytes("RGB", (3000, 2300), os.urandom(3000 * 2300 * 3)).save(noise, "JPEG", quality=95)
    async with _Probe(client, count_to=0) as probe:
        image = await client.upload(probe.chat_id, noise.getvalue())
        if len(await client.download(probe.chat_id, image["id"])) != image["byte_size"]:
            raise Unwell("The image came back cut short.")
    return f"{noise.tell() / 2**20:.1f} MiB went up, and {image['byte_size'] / 2**20:.1f} MiB came back."


async def _require(client: Client, ending: RunEvent, wanted: str) -> Run:
    run = Run.model_validate(await client.call("GET", "runs", ending.run_id))
    if ending.kind != wanted:
        raise Unwell(run.error.message if run.error else f"The run ended with {ending.kind}, and not {wanted}.")
    return run


class _Probe:
    """A chat for one check, and a message whose answer takes a known while."""

    def __init__(self, client: Client, count_to: int) -> None:
        self._client = client
        self.message = {"text": f"Write out each number from 1 to {count_to}.", "client_turn_id": new_token()}

    async def __aenter__(self) -> "_Probe":
        self.chat_id: str = (await self._client.call("POST", "chats", body={"title": "parley doctor"}))["id"]
        return self

    async def __aexit__(self, *_: object) -> None:
        with suppress(Refused):  # Only an admin key may delete.
            await self._client.call("DELETE", "chats", self.chat_id)


_CHECKS = {
    "auth": _check_auth,
    "stream": _check_stream,
    "cancel": _check_cancel,
    "background": _check_background,
    "upload": _check_upload,
}
