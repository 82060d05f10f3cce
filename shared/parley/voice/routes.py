"""Transcription."""

from fastapi import APIRouter

from parley.core.access import Runner
from parley.core.schemas import HELD, Schema
from parley.voice.service import Recording, Transcription


class Transcript(Schema):
    text: str


def router(transcription: Transcription) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["voice"])

    @routes.post("/transcriptions", openapi_extra=HELD)
    async def transcribe(body: Recording, caller: Runner) -> Transcript:
        """Turn one short recording into text. The text is empty if nothing was said."""
        return Transcript(text=await transcription.transcribe(caller, body))

    return routes
