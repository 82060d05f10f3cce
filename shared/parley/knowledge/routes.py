"""Search, lessons, and the failures that they are drawn from."""

from typing import Annotated

from fastapi import APIRouter, Query

from parley.backends.store import Store
from parley.core import limits
from parley.core.access import Admin, Reader
from parley.core.schemas import HELD, Page, PageCursor, PageLimit, PathId
from parley.knowledge import failures
from parley.knowledge.lessons import Improvements, ImprovementsUpdate, Lesson, Lessons, LessonUpdate, NewLesson
from parley.knowledge.matching import QUERY_CHARACTERS
from parley.knowledge.search import Search, SearchResults

Words = Annotated[str, Query(max_length=QUERY_CHARACTERS, description='Words and "phrases", which must all occur.')]
OneChat = Annotated[str | None, Query(max_length=limits.NAME_CHARACTERS, description="Search only this chat.")]


def router(store: Store, search: Search, lessons: Lessons) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["knowledge"])

    @routes.get("/search", openapi_extra=HELD)
    async def search_messages(
        q: Words, caller: Reader, chat_id: OneChat = None, limit: PageLimit = 20, cursor: PageCursor = None
    ) -> SearchResults:
        """Find your messages, ignoring case and accents. A page may be short, or empty, and still have a cursor."""
        return await search.page(caller.id, q, limit, cursor, chat_id)

    @routes.get("/lessons")
    async def list_lessons(caller: Reader) -> Page[Lesson]:
        """All your lessons, newest first, in one page."""
        return Page(items=(await lessons.book(caller.id)).lessons)

    @routes.post("/lessons", status_code=201)
    async def create_lesson(body: NewLesson, caller: Admin) -> Lesson:
        """Write a lesson of your own, which is accepted at once."""
        return await lessons.change(caller.id, lambda book: book.write(body.text))

    @routes.patch("/lessons/{lesson_id}")
    async def update_lesson(lesson_id: PathId, body: LessonUpdate, caller: Admin) -> Lesson:
        """Accept, reject or reword a lesson."""
        return await lessons.change(caller.id, lambda book: book.revise(lesson_id, body))

    @routes.delete("/lessons/{lesson_id}", status_code=204)
    async def delete_lesson(lesson_id: PathId, caller: Admin) -> None:
        """Forget a lesson. Unlike a rejected one, it can be submitted again."""
        await lessons.change(caller.id, lambda book: book.lessons.remove(book.find(lesson_id)))

    @routes.get("/improvements")
    async def get_improvements(caller: Reader) -> Improvements:
        """How lessons are accepted, and whether failed turns are analyzed."""
        return (await lessons.book(caller.id)).improvements()

    @routes.patch("/improvements")
    async def update_improvements(body: ImprovementsUpdate, caller: Admin) -> Improvements:
        """Change either. Lessons that are waiting for review go on waiting."""
        await lessons.change(caller.id, body.apply_to)
        return await get_improvements(caller)

    @routes.get("/failures")
    async def list_failures(caller: Reader, limit: PageLimit = 50, cursor: PageCursor = None) -> Page[failures.Failure]:
        """Your runs that failed or had a tool call fail, newest first, with any analysis."""
        return await failures.list_failures(store, caller.id, limit, cursor)

    return routes
