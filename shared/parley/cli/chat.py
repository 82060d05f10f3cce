"""`parley chat`: one reply, or a prompt that goes on."""

import asyncio
import sys
from datetime import datetime
from pathlib import Path

from parley.cli.client import Client, Refused, Unreachable
from parley.cli.conversation import Conversation
from parley.core import limits
from parley.core.errors import SetupError

_EXIT_CODES = {"run_completed": 0, "run_failed": 1, "approval_requested": 3, "run_cancelled": 130}
_CHATS_LISTED = 20
_HELP = """\
/chats     List your recent chats
/open N    Continue one, by its number in that list or its id
/new       Start a new chat
/retry     Answer the last message again, after a failure or a stop
/quit      Leave (or Ctrl-D)
Ctrl-C stops a reply. Alt-Enter starts a new line."""


def run_chat(
    client: Client, message: str | None, images: list[Path], chat_id: str | None, latest: bool, choices: dict[str, str]
) -> int:
    if message is None and not sys.stdin.isatty():
        try:
            message = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeDecodeError:
            raise SetupError("The input is not UTF-8 text. Save it as UTF-8, and send it again.") from None
    if message is not None and not (message.strip() or images):
        raise SetupError("There is no message to send.")
    if len(images) > limits.IMAGES_PER_TURN:
        raise SetupError(f"A message takes {limits.IMAGES_PER_TURN} images at most.")
    if too_large := [path for path in images if path.stat().st_size > limits.UPLOAD_BYTES]:
        raise SetupError(f"{too_large[0]} is larger than the limit of {limits.UPLOAD_BYTES // 2**20} MiB.")

    async def run() -> int:
        async with client:
            conversation = Conversation(client, choices, images)
            await conversation.offer_time_zone()
            recent = await conversation.recent_chats(1)
            wanted = chat_id or (recent[0]["id"] if latest and recent else None)
            chat = await conversation.open(wanted) if wanted else None
            if message is not None:
                return _EXIT_CODES[await conversation.say(message)]
            if chat:
                await conversation.recap(chat)
            await _converse(conversation)
            return 0

    return asyncio.run(run())


async def _converse(conversation: Conversation) -> None:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    prompt = PromptSession[str]([("bold", "> ")], key_bindings=keys)
    conversation.note("Type a message, or /help.")
    while True:
        try:
            line = await prompt.prompt_async()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if line.strip() in ("/quit", "/exit"):
            return
        try:
            await _obey(conversation, line)
        except (Refused, Unreachable) as error:
            conversation.note(str(error), "red")
        conversation.out.print()


async def _obey(conversation: Conversation, line: str) -> None:
    match line.split():
        case []:
            pass
        case ["/help"] | ["/open"]:
            conversation.note(_HELP)
        case ["/new"]:
            conversation.chat_id = None
            conversation.note("New chat.")
        case ["/retry"]:
            await conversation.retry()
        case ["/chats"]:
            for number, chat in enumerate(await conversation.recent_chats(_CHATS_LISTED), 1):
                when = datetime.fromisoformat(chat["updated_at"]).astimezone()
                conversation.note(f"{number:>2}  {when:%b %d %H:%M}  {chat['title'] or 'Untitled'}", "none")
        case ["/open", name]:
            by_number = {str(n): chat["id"] for n, chat in enumerate(await conversation.recent_chats(_CHATS_LISTED), 1)}
            await conversation.recap(await conversation.open(by_number.get(name, name)))
        case _:
            conversation.out.print()
            await conversation.say(line)
