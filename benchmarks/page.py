"""Times the web page in Chromium, on short chats and a long one: `python -m benchmarks.page`, after `make web`."""

import tempfile
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.browser.chromium import launch
from tests.browser.tab import DESKTOP, Tab
from tests.support.process import ServerProcess
from tests.support.provider import ScriptedProvider, say

ROUNDS = 3
SIZES = (4, 40, 2000)
REPLY = (
    "Here is **one way** to do it, with `code` and [a link](https://example.com).\n\n- First\n- Second\n\n"
    "```python\nfor item in items:\n    print(item)\n```\n\n| Name | Value |\n|---|--:|\n| a | 1 |\n\n"
)
DELTAS = [(REPLY * 20)[start : start + 8] for start in range(0, len(REPLY) * 20, 8)]

WATCH = """
    window.painted = [];
    (function tick(now) {
        if (now) painted.push(now);
        if (!window.opened && document.querySelector('.reply.latest .markdown')) window.opened = performance.now();
        requestAnimationFrame(tick);
    })();
"""
SCRIPT_BYTES = """performance.getEntriesByType('resource')
    .filter(each => each.name.endsWith('.js')).reduce((sum, each) => sum + each.encodedBodySize, 0)"""


def filled_chat(owner, provider, messages):
    chat = owner.chat()
    for number in range(messages // 2):
        provider.will(say(REPLY))
        chat.send(f"Question {number}")
    return chat


def open_and_stream(tab, provider, chat, *, scrolled_back=False):
    page = tab.visit(f"/chats/{chat.id}").page
    opened = page.wait_for_function("window.opened").json_value()
    while scrolled_back and page.evaluate("Boolean(document.querySelector('.thread .more'))"):
        first = page.evaluate("document.querySelector('.bubble').textContent")
        page.evaluate("document.querySelector('.thread').scrollTop = 0")
        page.wait_for_function("first => document.querySelector('.bubble').textContent != first", arg=first)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_ms():
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    provider.will(say(*DELTAS, pace=0.01))
    page.locator("#composer").fill("Again")
    page.keyboard.press("Enter")
    page.wait_for_function("() => document.querySelector('[aria-busy=true] .markdown')")
    page.evaluate("painted = []")
    before = busy_ms()
    page.wait_for_function("() => !document.querySelector('[aria-busy=true]')", polling=100)
    busy, frames = busy_ms() - before, page.evaluate("painted")
    return opened, busy, 1000 * (len(frames) - 1) / (frames[-1] - frames[0])


def report(name, samples):
    opened, busy, rate = map(median, zip(*samples, strict=True))
    print(f"| {name} | {opened:.0f} ms | {busy:,.0f} ms | {rate:.0f} |", flush=True)


def measure(server, provider, browser):
    chats = {size: filled_chat(server.owner, provider, size) for size in SIZES}
    # Playwright waits by evaluating text, which the page's policy forbids.
    tab = Tab(browser.new_context(bypass_csp=True, **DESKTOP).new_page(), server.url)
    tab.page.add_init_script(WATCH)
    tab.visit(key=server.owner.key).composer.wait_for()
    print(f"Script in the first load: {tab.page.evaluate(SCRIPT_BYTES) / 1000:.0f} KB\n")
    print(f"| Messages | Opening | Main thread, for {len(DELTAS)} deltas | Frames a second |\n|---|--:|--:|--:|")
    rounds = [{size: open_and_stream(tab, provider, chat) for size, chat in chats.items()} for _ in range(ROUNDS)]
    for size in SIZES:
        report(f"{size:,}", [each[size] for each in rounds])
    report("The same, after scrolling to the first", [open_and_stream(tab, provider, chats[2000], scrolled_back=True)])


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedProvider() as provider, sync_playwright() as playwright:
        server = ServerProcess(Path(folder), provider)
        server.env["PARLEY_TURNS_PER_MINUTE"] = "100000"
        try:
            measure(server.start_with_model(), provider, launch(playwright))
        finally:
            server.kill()


if __name__ == "__main__":
    main()
