"""Tool calls, as the terminal shows them and asks about them."""

import json
import sys

from parley.cli.client import RunEvent

_WIDTH = 100


def activity_line(event: RunEvent) -> str | None:
    call = event.payload
    match event.kind:
        case "tool_call_started":
            return f"→ {call['name']} {_one_line(json.dumps(call['arguments'], ensure_ascii=False))}"
        case "tool_call_progress":
            return f"  {_one_line(call['message'])}"
        case "tool_call_completed":
            return f"✓ {call['name']}: {_one_line(call['output'])}"
        case "tool_call_failed":
            return f"✗ {call['name']}: {_one_line(call['error']['message'])}"
        case "approval_requested":  # Whole, since the user answers for all of it.
            return f"? {call['name']} {json.dumps(call['arguments'], ensure_ascii=False, indent=2)}"
        case "message_completed" if call["place_cards"]:
            return "\n".join(f"{card['title']} ({card['label']}): {card['url']}" for card in call["place_cards"])
    return None


async def ask_approval() -> bool | None:
    """`None` for Ctrl-C, which stops the run."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.input import create_input
    from prompt_toolkit.output import create_output

    if sys.platform != "win32":
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the question is not an answer to it.
    session = PromptSession[str](input=create_input(), output=create_output(sys.stderr))
    try:
        answer = await session.prompt_async("Allow this call? [y/N] ", handle_sigint=False)
    except (KeyboardInterrupt, EOFError):
        return None
    return answer.strip().lower() in ("y", "yes")


def _one_line(text: str) -> str:
    opening = " ".join(text[: 2 * _WIDTH].split())
    return opening if len(opening) <= _WIDTH else f"{opening[: _WIDTH - 1]}…"
