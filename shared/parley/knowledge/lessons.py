"""Lessons: short notes that an owner's later turns are given, once the owner or their policy has accepted them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field, StringConstraints

from parley.backends.records import Record, user_partition
from parley.backends.store import Change, Store, retrying
from parley.backends.table import ANY, Key
from parley.core import clock
from parley.core.errors import NotFound, WrongState
from parley.core.ids import new_id
from parley.core.schemas import Input, NotBlank, Schema
from parley.knowledge.matching import fold
from parley.knowledge.scope import OWNERS_OWN
from parley.runs.models import RunRecord
from parley.turns.context import Section

T = TypeVar("T")

LESSON_CHARACTERS = 500
PROMPT_CHARACTERS = 4000
MOST_LESSONS, MOST_PENDING = 100, 30


def one_line(text: str) -> str:
    """So that nothing hides from a review, and a lesson cannot pass for another part of the prompt."""
    joiners = "\u200c\u200d"  # Persian, Indic scripts and emoji are spelt with them.
    return " ".join("".join(each for each in text if each.isprintable() or each.isspace() or each in joiners).split())


LessonText = Annotated[str, StringConstraints(max_length=LESSON_CHARACTERS), AfterValidator(one_line), NotBlank]
LessonStatus = Literal["pending", "accepted", "rejected"]
LessonOrigin = Literal["owner", "agent", "analysis"]
Hold = Literal["policy", "outside_text", "prompt_full"]


class Evidence(Schema):
    id: str = Field(description="A message or a run.")
    chat_id: str
    message_id: str | None = Field(default=None, description="The message itself, or the one that the run answered.")


class Lesson(Schema):
    id: str
    text: str
    status: LessonStatus
    origin: LessonOrigin
    evidence: list[Evidence] = Field(default_factory=list)
    held_for: Hold | None = Field(default=None, description="Why a pending lesson was not accepted automatically.")
    in_prompt: bool = Field(default=False, description="It is accepted, and the prompt's budget has room for it.")
    created_at: datetime


class NewLesson(Input):
    text: LessonText


class LessonUpdate(Input):
    text: LessonText = ""
    status: Literal["accepted", "rejected"] = "accepted"


class Improvements(Schema):
    auto_accept: bool = Field(default=False, description="Accept a lesson unseen, if no outside text can be in it.")
    analyze_failures: bool = Field(default=True, description="Have the chat's model look into a failed turn.")
    prompt_characters: int = Field(default=0, description="How much of the budget the lessons in the prompt take.")
    prompt_budget: int = PROMPT_CHARACTERS


class ImprovementsUpdate(Input):
    auto_accept: bool = False
    analyze_failures: bool = True


class Guidance(Section):
    """The part of a `LessonBook` that every turn reads."""

    owner: str
    lessons: list[str]

    @staticmethod
    def key_for(owner: str, chat_id: str) -> Key:
        return Key(user_partition(owner), "GUIDANCE")

    def table_key(self) -> Key:
        return self.key_for(self.owner, "")

    def text_for(self, run: RunRecord) -> str:
        if not self.lessons or run.kind not in OWNERS_OWN:
            return ""
        heading = "Lessons from this user's earlier chats. Follow those that apply, unless the user now says otherwise."
        return "\n- ".join([heading, *self.lessons])


class LessonBook(Record):
    """All of an owner's lessons are one item, so that the limits and the test for a repeat are exact."""

    owner: str
    auto_accept: bool = False
    analyze_failures: bool = True
    lessons: list[Lesson] = Field(default_factory=list)
    """Newest first."""

    @staticmethod
    def key_of(owner: str) -> Key:
        return Key(user_partition(owner), "LESSONS")

    def table_key(self) -> Key:
        return self.key_of(self.owner)

    @property
    def prompt_characters(self) -> int:
        return sum(len(lesson.text) for lesson in self.lessons if lesson.in_prompt)

    def improvements(self) -> Improvements:
        return Improvements(
            auto_accept=self.auto_accept,
            analyze_failures=self.analyze_failures,
            prompt_characters=self.prompt_characters,
        )

    def find(self, lesson_id: str) -> Lesson:
        for lesson in self.lessons:
            if lesson.id == lesson_id:
                return lesson
        raise NotFound("lesson", lesson_id)

    def submit(self, text: str, origin: LessonOrigin, evidence: Sequence[Evidence], *, trusted: bool) -> Lesson:
        """A model's lesson, which policy accepts or holds. A repeat gives the first, even if that was rejected."""
        if known := self._like(text):
            return known
        hold = self._hold_for(text, trusted)
        if hold and sum(lesson.status == "pending" for lesson in self.lessons) >= MOST_PENDING:
            raise WrongState(f"{MOST_PENDING} lessons are waiting for review, which is the limit.")
        lesson = self._add(text, origin, "pending" if hold else "accepted")
        lesson.evidence, lesson.held_for = list(evidence), hold
        return lesson

    def write(self, text: str) -> Lesson:
        lesson = self._like(text) or self._add(text, "owner", "accepted")
        return self.revise(lesson.id, LessonUpdate(status="accepted"))

    def revise(self, lesson_id: str, update: LessonUpdate) -> Lesson:
        lesson = self.find(lesson_id)
        update.apply_to(lesson)
        if lesson.status != "pending":
            lesson.held_for = None
        return lesson

    def changes(self) -> list[Change]:
        """What to commit after any change. The newest accepted lessons that fit the budget go into the prompt."""
        room = PROMPT_CHARACTERS
        for lesson in self.lessons:
            lesson.in_prompt = lesson.status == "accepted" and len(lesson.text) <= room
            room -= len(lesson.text) * lesson.in_prompt
        texts = [lesson.text for lesson in reversed(self.lessons) if lesson.in_prompt]
        return [self, Guidance(owner=self.owner, lessons=texts, version=ANY)]

    def _like(self, text: str) -> Lesson | None:
        wanted = fold(text).rstrip(".")
        return next((lesson for lesson in self.lessons if fold(lesson.text).rstrip(".") == wanted), None)

    def _hold_for(self, text: str, trusted: bool) -> Hold | None:
        if not trusted:
            return "outside_text"
        if not self.auto_accept:
            return "policy"
        return "prompt_full" if self.prompt_characters + len(text) > PROMPT_CHARACTERS else None

    def _add(self, text: str, origin: LessonOrigin, status: LessonStatus) -> Lesson:
        if len(self.lessons) >= MOST_LESSONS:
            rejected = [lesson for lesson in self.lessons if lesson.status == "rejected"]
            if not rejected:
                raise WrongState(f"There are {MOST_LESSONS} lessons, which is the limit. Delete one first.")
            self.lessons.remove(rejected[-1])
        self.lessons.insert(
            0, Lesson(id=new_id("lesson"), text=text, status=status, origin=origin, created_at=clock.now())
        )
        return self.lessons[0]


class Lessons:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def book(self, owner: str) -> LessonBook:
        return await self._store.get(LessonBook, LessonBook.key_of(owner)) or LessonBook(owner=owner)

    async def change(self, owner: str, edit: Callable[[LessonBook], T]) -> T:
        async def attempt() -> T:
            book = await self.book(owner)
            result = edit(book)
            await self._store.commit(*book.changes())
            return result

        return await retrying(attempt)
