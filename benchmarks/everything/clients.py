"""The command line and the page."""

import asyncio
import json
import secrets
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

from playwright.async_api import async_playwright

from benchmarks.everything.case import case, transcript
from benchmarks.harness import PARLEY
from tests.browser.chromium import launch


async def parley(server, *arguments):
    environment = server.env | {"PARLEY_URL": f"http://127.0.0.1:{server.port}", "PARLEY_KEY": server.key}
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = await asyncio.create_subprocess_exec(PARLEY, *arguments, env=environment, cwd=server.folder, **quiet)
    assert await command.wait() == 0


@case("Command", "`parley chat`", 20, 999, "words")
async def chat(server, words):
    yield lambda: parley(server, "chat", f"words={words}")


@case("Command", "`parley import`", 10, 5000, "messages")
async def import_file(server, messages):
    said, path = transcript(messages), Path(server.folder, "import.json")

    def act():
        path.write_text(json.dumps({"messages": [{"role": "user", "content": secrets.token_hex()}, *said]}))
        return parley(server, "import", path)

    yield act


@case("Command", "`parley export`", 10, 5000, "messages")
async def export(server, messages):
    await server.chat_with(messages)
    yield lambda: parley(server, "export", f"{secrets.token_hex(4)}.zip")


@asynccontextmanager
async def signed_in(server):
    async with async_playwright() as playwright, await launch(playwright) as browser:
        page = await browser.new_page(base_url=f"http://127.0.0.1:{server.port}")
        await page.goto(f"/#key={server.key}")
        await page.locator("#composer").wait_for()
        yield page


@case("Page", "Load a chat", 10, 5000, "messages")
async def load(server, messages):
    chat_id = await server.chat_with(messages)
    async with signed_in(server) as page:

        async def act():
            await page.goto(f"/chats/{chat_id}", wait_until="commit")
            await page.locator(".reply .markdown").last.wait_for()

        yield act


@case("Page", "Send, and see the reply", 20, 999, "words")
async def send(server, words):
    async with signed_in(server) as page:

        async def act():
            tag = secrets.token_hex(2)
            await page.locator("#composer").fill(f"tag={tag} words={words}")
            await page.keyboard.press("Enter")
            await page.locator(".reply.latest:not([aria-busy=true])", has_text=f"{tag}x{words - 1:03}").wait_for()

        yield act
