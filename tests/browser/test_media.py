"""Images in, images out, and voice input."""

import io
import wave

from playwright.sync_api import expect

from tests.support.pictures import noise, opened, picture, saved
from tests.support.provider import Call, Gate, say

UPLOAD = "**/api/uploads/*"
_HAND_OVER = """(target, [kind, name, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name, {type: name.endsWith("pdf") ? "application/pdf" : ""}));
    const options = {bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data};
    target.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, options));
}"""


def hand_over(target, kind, name, data=b""):
    target.evaluate(_HAND_OVER, [kind, name, list(data)])


def pick(tab, files):
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Attach files").click()
    chooser.value.set_files([{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files.items()])


def widths_seen(request):
    return [opened(url).width for url in request.images[-1]]


def test_images_are_picked_pasted_dropped_reordered_and_sent_to_the_routed_model(
    deployment, newcomer, provider, new_tab
):
    (nvidia,) = [each for each in newcomer.connect("nvidia").list("/api/providers") if each["configured"]]
    tab = new_tab(deployment.url).visit(key=newcomer.key)
    pick(tab, {"picked.png": picture("PNG", (10, 9)), "unwanted.png": picture("PNG")})
    hand_over(tab.composer, "paste", "pasted.jpg", picture(size=(20, 9)))
    heading = tab.page.get_by_role("heading", name="What’s on your mind")  # noqa: RUF001
    hand_over(heading, "dragenter", "dropped.heic")
    tab.shows("Drop files here")
    hand_over(heading, "drop", "dropped.heic", picture("HEIF", (30, 16)))
    expect(tab.page.get_by_text("Drop files here")).to_have_count(0)
    for name, objection in [("fifth.png", "may have 4 files"), ("notes.pdf", "notes.pdf is not a JPEG")]:
        hand_over(heading, "drop", name)
        tab.shows(objection)
    for action in ("Remove unwanted.png", "Move dropped.heic earlier", "Move picked.png later"):
        tab.button(action).click()
    tab.shows(f"{nvidia['image_input_model']} will answer this message")
    tab.is_accessible()
    tab.button("Send").click()
    tab.settles_on([], ["ok"])
    (request,) = provider.requests
    assert (request["model"], widths_seen(request)) == (nvidia["image_input_model"], [30, 10, 20])
    tab.page.reload()
    expect(tab.page.get_by_role("img", name="Image 3")).to_have_js_property("naturalWidth", 20)


def test_the_draft_survives_failed_uploads(tab, user, provider):
    user.ok("PUT", "/api/providers/openai_compatible", {"models": [{"id": "fake", "input_price": 3}]})
    tab.visit("/settings/providers").page.get_by_role("button", name="Edit").click()
    tab.field("fake").check()
    tab.button("Connect").click()
    tab.shows("works.")
    (model,) = next(each["models"] for each in user.list("/api/providers") if each["configured"])
    assert (model["image_input"], model["input_price"]) == (True, 3)

    tab.link("New chat").click()
    tab.expects_failed_requests("ERR_FAILED|4\\d\\d")
    held = []
    tab.page.route(UPLOAD, lambda route: held.append(route), times=1)
    pick(tab, {"large.png": saved(noise((1500, 1200)), "PNG", compress_level=0)})
    with tab.page.expect_request(UPLOAD):
        tab.send("Look")
    expect(tab.page.get_by_role("progressbar", name="Uploading large.png")).to_be_visible()
    held.pop().abort()
    tab.shows("large.png was not uploaded")
    pick(tab, {"damaged.png": b"no picture"})
    tab.button("Send").click()
    tab.shows("damaged.png was not uploaded")
    tab.button("Remove damaged.png").click()
    expect(tab.composer).to_have_value("Look")
    assert len(provider.requests) == 1  # The test of the provider.
    tab.button("Send").click()
    tab.settles_on(["Look"], ["ok"])
    assert (len(provider.requests[-1].images[-1]), len(user.list("/api/chats"))) == (1, 1)


def test_a_generated_image_shows_before_the_reply_ends_and_can_be_saved(deployment, newcomer, provider, new_tab):
    providers = newcomer.connect("openai").connect("xai").list("/api/providers")
    artist = next(each["image_models"][0]["id"] for each in providers if each["id"] == "xai")
    tab = new_tab(deployment.url).visit("/settings/agents", key=newcomer.key)
    tab.button("Edit Assistant").click()
    tab.field("Image model").select_option(label=artist)
    tab.button("Save").click()
    expect(tab.dialog).to_have_count(0)
    provider.will(say(Call("generate_image", {"action": "generate", "prompt": "a cat"})), say(gate := Gate(), "Here"))
    tab.link("New chat").click()
    tab.send("Draw")
    image = tab.replies.get_by_role("img", name="Generated image")
    expect(image).to_have_js_property("naturalWidth", 101)
    gate.open()
    tab.settles_on(["Draw"], ["Here"])
    image.click()
    with tab.page.expect_download() as download:
        tab.link("Save").click()
    assert (opened(download.value.path().read_bytes()).width, provider.media_requests[0]["model"]) == (101, artist)
    tab.is_accessible()


def test_speech_joins_the_draft(deployment, user, provider, new_tab):
    user.ok("PUT", "/api/providers/openai_compatible", {"transcription_model": "whisper"})
    tab = new_tab(deployment.url, locale="pt-BR").visit(key=user.key)
    tab.composer.fill("Say:")
    tab.button("Dictate").click()
    expect(tab.button("Finish dictating")).to_contain_text("0:2")
    tab.button("Finish dictating").click()
    expect(tab.composer).to_have_value("Say: Hello there.")
    (request,) = provider.media_requests
    with wave.open(io.BytesIO(request["file"][0][1])) as sound:
        assert (sound.getnchannels(), sound.getsampwidth(), sound.getframerate()) == (1, 2, 16_000)
        assert any(sound.readframes(sound.getnframes()))
    assert (request["language"], provider.requests) == ("pt", [])


def test_a_text_file_reaches_the_model_and_can_be_downloaded(tab, provider):
    hand_over(tab.composer, "paste", "plan é.md", "Café at nine\r\n".encode("utf-8-sig"))
    tab.send("When?")
    tab.settles_on(["When?"], ["ok"])
    assert "Café at nine" in str(provider.requests[0].messages)
    with tab.page.expect_download() as download:
        tab.button("Download plan é.md").click()
    assert (download.value.suggested_filename, download.value.path().read_text()) == ("plan é.md", "Café at nine\n")
