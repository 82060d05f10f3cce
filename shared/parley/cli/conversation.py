"""One chat, as the terminal takes part in it."""

import asyncio
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from rich.console import Console

from parley.cli.client import Client, Refused, RunEvent
from parley.cli.render import PlainReply, ReplyView, printable
from parley.cli.tool_activity import activity_line, ask_approval
from parley.core import limits
from parley.core.ids import new_token

_LABEL_CHARACTERS = 1000
_MESSAGES_SHOWN = 10


class Conversation:
    def __init__(self, client: Client, choices: dict[str, str], images: list[Path]) -> None:
        self.client, self._choices, self._images = client, choices, images
        self.chat_id: str | None = None
        self.out, self._notes = (
            Console(highlight=False, markup=False),
            Console(stderr=True, highlight=False, markup=False),
        )

    def note(self, text: str, style: str = "dim") -> None:
        self._notes.print(printable(text), style=style, soft_wrap=True, emoji=False)

    async def offer_time_zone(self) -> None:
        """So that "remind me at six" means six here. One that the user has set stays."""
        me = await self.client.call("GET", "me")
        if me["timezone"] is None and me["scope"] == "admin":
            import tzlocal

            with suppress(Refused, LookupError, ValueError):  # This machine's zone has no IANA name.
                await self.client.call("PATCH", "me", body={"timezone": tzlocal.get_localzone_name()})

    async def recent_chats(self, count: int) -> list[dict[str, Any]]:
        listed = (await self.client.call("GET", "chats", limit=limits.PAGE_ITEMS))["items"]  # The pinned come first.
        return sorted(listed, key=lambda chat: datetime.fromisoformat(chat["updated_at"]), reverse=True)[:count]

    async def open(self, chat_id: str) -> dict[str, Any]:
        method, body = ("PATCH", self._choices) if self._choices else ("GET", None)
        chat: dict[str, Any] = await self.client.call(method, "chats", chat_id, body=body)
        self.chat_id = chat_id
        return chat

    async def recap(self, chat: dict[str, Any]) -> None:
        from parley.cli.terminal import markdown

        """Show the end of the chat, and follow a reply that is still being written."""
        self.note(f"{chat['title']} ({chat['id']})\n")
        for message in (await self.client.call("GET", "chats", chat["id"], "messages", limit=_MESSAGES_SHOWN))["items"]:
            if message["role"] == "user":
                self.out.print(f"> {printable(message['text'])}\n", style="bold", emoji=False)
            else:
                self.out.print(markdown(message["text"]))
                self.note("Cut short.\n" if message["interrupted"] else "")
        if chat["active_run_id"]:
            await self._show(self.client.follow(chat["active_run_id"]))

    async def say(self, text: str) -> str:
        """Returns the kind of the last event."""
        new_chat = self._choices | {"label": str(Path.cwd())[-_LABEL_CHARACTERS:]}
        self.chat_id = self.chat_id or (await self.client.call("POST", "chats", body=new_chat))["id"]
        images, self._images = self._images, []
        attachment_ids = [await self._attach(self.chat_id, path) for path in images]
        message = {
            "text": text,
            "attachment_ids": attachment_ids,
            "client_turn_id": new_token(),
            "on_disconnect": "continue",
        }
        return await self._show(self.client.send(self.chat_id, message))

    async def retry(self) -> None:
        runs = self.chat_id and (await self.client.call("GET", "chats", self.chat_id, "runs", limit=1))["items"]
        if not runs:
            return self.note("There is nothing to retry.")
        await self._show(self.client.follow((await self.client.call("POST", "runs", runs[0]["id"], "retry"))["run_id"]))
        return None

    async def _attach(self, chat_id: str, path: Path) -> str:
        try:
            return str((await self.client.upload(chat_id, await asyncio.to_thread(path.read_bytes)))["id"])
        except Refused as refusal:
            raise Refused(f"{path}: {refusal}") from None

    def _view(self) -> ReplyView:
        if not self.out.is_terminal:
            return PlainReply(self.out)
        from parley.cli.terminal import TerminalReply

        return TerminalReply(self.out)

    async def _save_images(self, attachments: list[dict[str, Any]]) -> None:
        """A terminal cannot show them, so they go to a file that a viewer can open."""
        for image in attachments:
            suffix = ".png" if image["mime_type"] == "image/png" else ".jpg"
            data = await self.client.download(self.chat_id or "", image["id"])
            with tempfile.NamedTemporaryFile(prefix="parley-", suffix=suffix, delete=False) as file:
                file.write(data)
            self.note(f"Saved the image as {file.name}")

    async def _show(self, events: AsyncIterator[RunEvent]) -> str:
        run_id: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        view = self._view()
        with closing(view), self._ctrl_c_cancels(run_id):
            async for event in events:
                if not run_id.done():
                    run_id.set_result(event.run_id)
                if event.kind == "message_delta":
                    view.add(event.payload["delta"])
                elif event.kind == "message_reset":
                    view.restart(event.payload["text"])
                elif line := activity_line(event):
                    with view.paused():
                        self.note(line)
                        await self._save_images(event.payload.get("attachments", []))
                        if event.kind == "approval_requested" and not await self._answer(event):
                            return event.kind
        if event.kind == "run_failed":
            self.note(f"{event.payload['error']['message']} ({event.run_id})", "red")
        elif event.kind == "run_cancelled":
            self.note("Stopped.")
        return event.kind

    async def _answer(self, asked: RunEvent) -> bool:
        """Says whether the run goes on. It stays waiting when there is nobody to ask."""
        call_id = asked.payload["call_id"]
        if ((await self.client.call("GET", "runs", asked.run_id))["approval"] or {}).get("call_id") != call_id:
            return True
        if not sys.stdin.isatty():
            self.note(f"Waiting for approval. To answer, run: parley chat --chat {self.chat_id}", "yellow")
            return False
        approve = await ask_approval()
        if approve is None:
            await self.client.call("POST", "runs", asked.run_id, "cancel")
        else:
            await self.client.call("POST", "runs", asked.run_id, "approvals", call_id, body={"approve": approve})
        return True

    @contextmanager
    def _ctrl_c_cancels(self, run_id: asyncio.Future[str]) -> Iterator[None]:
        """The stream goes on to the run's end, so the screen shows just what was saved. A second Ctrl-C exits."""
        pressed, loop = asyncio.Event(), asyncio.get_running_loop()

        def on_ctrl_c(*_: object) -> None:
            signal.signal(signal.SIGINT, former)
            loop.call_soon_threadsafe(pressed.set)

        async def cancel() -> None:
            await pressed.wait()
            await self.client.call("POST", "runs", await run_id, "cancel")

        canceller = loop.create_task(cancel())
        former = signal.signal(signal.SIGINT, on_ctrl_c)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, former)
            canceller.cancel()
