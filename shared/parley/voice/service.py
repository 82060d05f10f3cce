"""Transcribes one recording. Neither the audio nor its text is stored."""

import io
import re
import wave
from base64 import b64decode
from typing import Literal

import aiohttp
from msgspec import Struct, json
from pydantic import Field

from parley.backends.store import Store
from parley.core import limits
from parley.core.access import Caller
from parley.core.errors import InvalidRequest, TooLarge, WrongState
from parley.core.events import Usage
from parley.core.outbound import read_at_most
from parley.core.schemas import Input, Name
from parley.providers.catalog import Transcriber
from parley.providers.connections import Connection
from parley.providers.failures import ModelFailure
from parley.providers.requests import ProviderRequests
from parley.providers.service import Providers
from parley.usage.budgets import Budgets
from parley.usage.ledger import charge
from parley.usage.rate_limit import RateLimit

_PER_MINUTE = 20
_LANGUAGE = re.compile(r"([a-z]{2,3})(-[A-Za-z0-9]{2,8})?")
_SHORT_SECONDS = 2
_HEARD_IN_SILENCE = {
    *("you", "bye", "bye bye", "thank you", "thanks for watching", "thank you for watching", "please subscribe"),
    *("subtitles by the amara org community", "시청해주셔서 감사합니다", "ご視聴ありがとうございました", "谢谢观看"),
}
"""Models learnt these from the ends of captioned videos, and write them for noise."""


class Recording(Input):
    audio: str = Field(description="Base64, of at most 1 MiB: about 30 seconds of 16 kHz mono WAV.")
    format: Literal["wav", "webm", "ogg", "mp3", "mp4", "m4a", "flac"] = "wav"
    language: str | None = Field(
        default=None, description="A hint, such as `pt` or `en-GB`. A malformed one is ignored."
    )
    provider: Name | None = Field(default=None, description="Default: the first of yours that transcribes.")


class _Transcript(Struct):
    text: str


class Transcription:
    def __init__(
        self, store: Store, providers: Providers, requests: ProviderRequests, model_calls: RateLimit, budgets: Budgets
    ) -> None:
        self._budgets = budgets
        self._store, self._providers, self._requests = store, providers, requests
        self._limits = RateLimit(store, "transcriptions", _PER_MINUTE), model_calls

    async def transcribe(self, caller: Caller, recording: Recording) -> str:
        owner, audio = caller.id, _decoded(recording.audio)
        connection, model = await self._choose(owner, recording.provider)
        payer = connection.payer(owner, caller.key_id)
        await self._budgets.require_room(payer, "known" if model.price_per_minute else "free")
        for limit in self._limits:
            await limit.commit_counted(owner)
        form = aiohttp.FormData({"model": model.model, "response_format": "json"}, quote_fields=False)
        if hint := _LANGUAGE.fullmatch(recording.language or ""):
            form.add_field(model.language_field, hint[1])
        form.add_field("file", audio, filename=f"recording.{recording.format}")
        try:
            async with self._requests.post(connection, connection.address("/audio/transcriptions"), form) as response:
                text = json.decode(await read_at_most(response, 2**20), type=_Transcript).text.strip()
        except ModelFailure as failure:
            failure.explain(connection.name, model.model)
            raise
        seconds = _wav_seconds(audio)
        cost = Usage(cost_micros=round((seconds or 0) / 60 * model.price_per_minute * 1e6))
        await self._store.commit(charge(payer, connection.id, model.model, cost))
        words = " ".join(re.findall(r"\w+", text.casefold()))
        return "" if seconds is not None and seconds < _SHORT_SECONDS and words in _HEARD_IN_SILENCE else text

    async def _choose(self, owner: str, provider: str | None) -> tuple[Connection, Transcriber]:
        for connection in (await self._providers.connections(owner)).values():
            if connection.transcriber and provider in (None, connection.id):
                return connection, connection.transcriber
        raise WrongState("Voice input needs a key for OpenAI, or a server of yours saved with a transcription_model.")


def _decoded(written: str) -> bytes:
    try:
        audio = b64decode("".join(written.split()), validate=True)
    except ValueError:
        audio = b""
    if not audio:
        raise InvalidRequest("audio: give the recording in base64.")
    if len(audio) > limits.RECORDING_BYTES:
        raise TooLarge(
            f"This recording is larger than the limit of {limits.RECORDING_BYTES // 2**20} MiB. Keep it shorter."
        )
    return audio


def _wav_seconds(audio: bytes) -> float | None:
    """By the frames that are there: a recorder that streams leaves the header's count at its maximum."""
    try:
        with wave.open(io.BytesIO(audio)) as sound:
            per_second = sound.getframerate() * sound.getsampwidth() * sound.getnchannels()
            return len(sound.readframes(len(audio))) / per_second or None
    except (wave.Error, EOFError, ZeroDivisionError, RuntimeError):
        return None
