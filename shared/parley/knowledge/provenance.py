"""Where a lesson came from: whether its evidence is real, and whether outside text can have shaped it."""

from parley.backends.store import Store
from parley.chats.models import MessageRecord
from parley.chats.service import Chats
from parley.core.ids import Place
from parley.knowledge.lessons import Evidence
from parley.runs.models import RunRecord
from parley.runs.store import Runs
from parley.turns.call_log import CallLog
from parley.turns.profiles import MOST_MESSAGES

SUBMIT_LESSON = "submit_lesson"


class Provenance:
    def __init__(self, store: Store, chats: Chats, runs: Runs) -> None:
        self._store, self._chats, self._runs = store, chats, runs

    async def evidence(self, owner: str, record_id: str) -> Evidence:
        """Raises `NotFound` unless it is a message or a run in one of the owner's chats."""
        if record_id.startswith("run_"):
            run = await self._runs.get(owner, record_id)
            chat_id, message_id = run.chat_id, run.message_id or run.reply_id
        else:
            chat_id, message_id = Place.of(record_id, "msg").chat_id, (await self._chats.message(owner, record_id)).id
        await self._chats.get(owner, chat_id)
        return Evidence(id=record_id, chat_id=chat_id, message_id=message_id)

    async def only_the_owner_spoke(self, run: RunRecord) -> bool:
        """Whether all that the run's model saw was typed by the owner, or written by a model that saw only that.

        A reply may repeat what a tool returned long ago, and so may a summary. So the whole chat must be accounted
        for, and whatever cannot be, such as a long chat or an imported message, counts as outside text.
        """
        if run.kind != "turn" or run.history_through > MOST_MESSAGES:
            return False
        messages = await self._chats.recent(run.owner, run.chat_id, MOST_MESSAGES, through=run.history_through)
        if not all(_said_in_a_turn(message, run.chat_id) for message in messages):
            return False
        earlier = {message.run_id or "" for message in messages} - {run.id}
        keys = [(RunRecord, RunRecord.key_of(run.owner, *Place.of(run_id, "run"))) for run_id in earlier]
        turns = await self._store.get_many(*keys)
        if not all(turn and turn.kind == "turn" for turn in turns):
            return False
        if any(turn.earlier_effects for turn in [run, *turns]):  # A retry is shown the calls of the attempts before it.
            return False
        for turn in [run, *(turn for turn in turns if turn.tool_calls)]:
            calls = CallLog(await self._runs.rows(run.owner, turn.id)).started.values()
            if any(call.name != SUBMIT_LESSON for call in calls):
                return False
        return True


def _said_in_a_turn(message: MessageRecord, chat_id: str) -> bool:
    made_here = message.run_id is not None and Place.of(message.run_id, "run").chat_id == chat_id
    return made_here and message.source in ("text_input", "text_output") and not message.attachments
