"""A browser tab on Parley, in the words that the tests need."""

import re
from pathlib import Path

from playwright.sync_api import expect

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
_AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"


class Tab:
    def __init__(self, page, url):
        self.page, self.url, self.errors, self._expected = page, url, [], []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.composer = page.get_by_role("textbox", name="Message")
        self.questions = page.get_by_role("article", name="You").locator(".bubble")
        self.replies = page.get_by_role("article", name="Assistant")
        self.answers = self.replies.locator(".markdown")
        self.sidebar = page.get_by_role("navigation", name="Chats")
        self.dialog = page.get_by_role("dialog")

    def visit(self, path="/", key=None):
        self.page.goto(f"{self.url}{path}{f'#key={key}' if key else ''}")
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def choose(self, menu, item):
        self.page.get_by_role("button", name=menu).click()
        self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    def send(self, text):
        self.composer.fill(text)
        self.button("Send").click()

    def shows(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def settles_on(self, questions, answers):
        expect(self.answers).to_have_text(answers)
        expect(self.button("Send")).to_be_visible()
        expect(self.answers).to_have_text(answers)
        expect(self.questions).to_have_text(questions)

    def expects_failed_requests(self, pattern):
        """Chromium logs every request that fails, even one that the page handles."""
        self._expected.append(re.compile(f"Failed to load resource.*({pattern})"))

    @property
    def unexpected_errors(self):
        return [error for error in self.errors if not any(pattern.search(error) for pattern in self._expected)]

    def is_accessible(self):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_AXE.read_text("utf-8"))
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        problems = [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]
        assert not problems, problems

    def fits_its_screen(self):
        wide = """[document.documentElement, ...document.querySelectorAll('.shell, .thread, .settings, dialog')]
            .filter(box => box.scrollWidth > box.clientWidth).map(box => box.className)"""
        assert not (boxes := self.page.evaluate(wide)), boxes
