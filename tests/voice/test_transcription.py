import base64
import io
import time
import wave

import pytest

from tests.support.client import error_of
from tests.support.provider import Reply, refuse


def recording(seconds=3, **fields):
    data = io.BytesIO()
    with wave.open(data, "wb") as sound:
        sound.setparams((1, 2, 16_000, 0, "NONE", ""))
        sound.writeframes(bytes(int(32_000 * seconds)))
    return {"audio": base64.b64encode(data.getvalue()).decode(), **fields}


def transcribe(user, body):
    return user.send("POST", "/api/transcriptions", body)


def test_a_recording_becomes_text_with_its_language_hint_and_is_not_stored(deployment, newcomer, provider):
    assert error_of(transcribe(newcomer, recording())) == (409, "wrong_state")
    newcomer.connect("openai")
    answers = [transcribe(newcomer, recording(20, language=hint)).json() for hint in ("pt-BR", "pt; rm -rf")]
    hinted, unhinted = provider.media_requests
    assert (answers, hinted["model"], hinted["file"][0][0]) == (
        [{"text": "Hello there."}] * 2,
        "gpt-transcribe",
        "recording.wav",
    )
    assert (hinted["languages[]"], "languages[]" in unhinted) == ("pt", False)
    assert (newcomer.ok("GET", "/api/usage")["total"]["cost_micros"], deployment.holds("Hello there")) == (3000, False)


def test_a_server_of_your_own_can_transcribe(user, provider):
    user.ok("PUT", "/api/providers/openai_compatible", {"transcription_model": "whisper"})
    transcribe(user, recording(language="en", format="webm"))
    (request,) = provider.media_requests
    assert (request["model"], request["language"], request["file"][0][0]) == ("whisper", "en", "recording.webm")


@pytest.mark.only_on("local")
@pytest.mark.parametrize(
    ("body", "heard", "text"),
    [
        (recording(1), "Thank you.", ""),
        (recording(1), "ご視聴ありがとうございました。", ""),
        (recording(1), "Thank you, Sam.", "Thank you, Sam."),
        (recording(2.5), "Thank you.", "Thank you."),
        ({"audio": base64.b64encode(b"OggS").decode(), "format": "ogg"}, "Thank you.", "Thank you."),
    ],
    ids=["short", "Japanese", "real words", "long", "of unknown length"],
)
def test_what_models_hear_in_silence_is_dropped_from_short_clips_only(newcomer, provider, body, heard, text):
    provider.will_for_media(Reply(body={"text": heard}))
    assert transcribe(newcomer.connect("openai"), body).json() == {"text": text}


def test_bad_recordings_and_failures_are_explained(newcomer, provider):
    provider.will_for_media(refuse(401))
    bodies = [recording(33), {"audio": "not base64!"}, {"audio": ""}, recording()]
    errors = [error_of(transcribe(newcomer.connect("openai"), body)) for body in bodies]
    assert errors == [
        (413, "too_large"),
        (422, "invalid_request"),
        (422, "invalid_request"),
        (502, "provider_key_rejected"),
    ]


def test_twenty_calls_a_minute_are_counted_for_each_user_across_processes(deploy, pass_time):
    here, there = deploy(), deploy()
    user, other = (here.add_user().connect("openai") for _ in range(2))
    pass_time(60 - time.time() % 60)
    statuses = [transcribe(each, recording(0.1)).status_code for each in [user, user.at(there)] * 10 + [user, other]]
    assert statuses == [200] * 20 + [429, 200]
