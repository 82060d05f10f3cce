import httpx
import pytest

from parley.core import limits
from tests.support.client import error_of
from tests.support.loopback import eventually
from tests.support.pictures import noise, opened, picture, saved


def widths(request):
    return [[opened(url).width for url in urls] for urls in request.images]


def upload_directly(chat, data):
    grant = chat.user.ok("POST", f"{chat.path}/attachments/uploads")
    url, form = chat.user.http.base_url.join(grant["url"]), {"file": ("photo", data)}
    httpx.post(url, data=grant["fields"], files=form, trust_env=False, timeout=60).raise_for_status()
    return f"{chat.path}/attachments/uploads/{grant['id']}/complete"


@pytest.fixture
def seeing(newcomer):
    return newcomer.connect(model={"id": "eyes", "image_input": True})


@pytest.mark.parametrize("vendor", ["openai", "openai_compatible"])
def test_images_reach_the_model_in_order_and_their_data_urls_are_not_stored(deployment, seeing, provider, vendor):
    chat = seeing.connect("openai").chat(provider=vendor)
    ids = [chat.upload(picture("PNG", (width, 20))) for width in (40, 80)][::-1]
    for _ in range(2):
        assert chat.send("", attachment_ids=ids, client_turn_id="t").ending == "run_completed"
    (request,) = provider.requests
    assert (widths(request), [each["id"] for each in chat.messages()[0]["attachments"]]) == ([[80, 40]], ids)
    assert not deployment.holds(request.images[0][0].partition(",")[2][:60])
    assert error_of(chat.try_send("", attachment_ids=ids[::-1], client_turn_id="t")) == (409, "idempotency_conflict")


def test_content_is_private_to_its_chat_and_goes_with_it(deployment, user):
    chat, other = user.chat(), user.chat()
    image = chat.upload(picture(size=(1024, 512)))
    thumbnail = chat.content(image, "thumbnail")
    assert (thumbnail.headers["content-type"], opened(thumbnail.content).size) == ("image/jpeg", (512, 256))
    assert error_of(other.content(image)) == (404, "not_found")
    for ids in ([image], [other.upload(picture())] * 2, [f"att_{n}" for n in range(5)]):
        assert error_of(other.try_send("Look", attachment_ids=ids)) == (422, "invalid_request")
    user.ok("DELETE", chat.path)
    assert (chat.content(image).status_code, deployment.holds(f"{image}/full")) == (404, False)


def test_a_full_size_photo_goes_up_directly_and_comes_back_down(deployment, seeing, provider):
    chat, photo = seeing.chat(), saved(noise((3000, 2300)), "JPEG", quality=95)
    complete = upload_directly(chat, photo)
    image = seeing.ok("POST", complete)
    assert (len(photo) > 6 * 2**20, image["byte_size"] > 4.5 * 2**20, seeing.ok("POST", complete)) == (
        True,
        True,
        image,
    )
    assert len(chat.content(image["id"]).content) == image["byte_size"]
    chat.send("Look", attachment_ids=[image["id"]])
    assert widths(provider.requests[0]) == [[image["width"]]]
    assert not deployment.holds("transient/")


def test_an_upload_that_never_arrived_or_is_no_image_is_explained(user):
    chat = user.chat()
    grant = user.ok("POST", f"{chat.path}/attachments/uploads")
    assert error_of(user.send("POST", f"{chat.path}/attachments/uploads/{grant['id']}/complete")) == (
        409,
        "wrong_state",
    )
    assert error_of(user.send("POST", upload_directly(chat, b"text"))) == (415, "unusable_image")
    assert error_of(chat.try_upload(b"text")) == (415, "unusable_image")
    assert error_of(user.send("POST", f"{chat.path}/attachments", {"file": "x"})) == (422, "invalid_request")


@pytest.mark.only_on("local")
def test_a_local_server_takes_the_whole_25_mib_and_no_more_and_guards_its_upload_address(user, pass_time):
    chat = user.chat()
    assert chat.try_upload(picture().ljust(limits.UPLOAD_BYTES)).status_code == 201
    for extra in (1, 2**20):
        assert error_of(chat.try_upload(bytes(limits.UPLOAD_BYTES + extra))) == (413, "too_large")
    url, form = user.ok("POST", f"{chat.path}/attachments/uploads")["url"], {"file": picture()}
    assert [user.http.post(each, files=form).status_code for each in (url[:-8] + "0" * 8, url)] == [404, 204]
    pass_time(3601)
    assert user.http.post(url, files=form).status_code == 404


def test_staged_images_expire_after_a_day_and_sent_ones_stay(deployment, seeing, pass_time):
    chat = seeing.chat()
    sent, staged = chat.upload(picture()), chat.upload(picture())
    upload_directly(chat, picture())
    chat.send("Look", attachment_ids=[sent])
    pass_time(24 * 3600 + 1)
    assert error_of(chat.try_send("Late", attachment_ids=[staged])) == (422, "invalid_request")
    eventually(lambda: deployment.sweep() or not (deployment.holds(staged) or deployment.holds("transient/")))
    assert chat.content(sent).status_code == 200


def test_earlier_images_are_replayed_newest_first_within_their_budgets(seeing, provider, monkeypatch):
    chat = seeing.chat()
    ids = [chat.upload(picture("PNG", (width, 9))) for width in (1, 2, 3, 4)]
    for count in (1, 4, 4, 4, 2):
        chat.send("Look", attachment_ids=ids[:count])
    assert [len(urls) for urls in provider.requests[-1].images] == [4, 4, 4, 2]
    monkeypatch.setattr(
        limits, "REPLAYED_IMAGE_BYTES", sum(each["byte_size"] for each in chat.messages()[-2]["attachments"])
    )
    chat.send("And now?")
    assert widths(provider.requests[-1]) == [[1, 2]]


def test_a_text_only_model_hands_an_image_turn_to_its_vendors_reader_and_reads_no_bytes_itself(
    deployment, newcomer, provider
):
    chat = newcomer.connect("nvidia").chat()
    events = chat.send("Look", attachment_ids=[chat.upload(picture())])
    deployment.call(deployment.services.attachments._blobs.delete_folder(f"CHAT#{newcomer.id}#{chat.id}"))
    assert chat.send("Thanks").ending == "run_completed"
    assert [(r["model"], len(r.images)) for r in provider.requests] == [
        ("minimaxai/minimax-m3.1-flash", 1),
        ("openai/gpt-oss-20b", 0),
    ]
    assert (events[0].payload["model"], "cannot see" in provider.requests[1].instructions) == (
        provider.requests[0]["model"],
        True,
    )


def test_an_unknown_model_gets_no_fallback_and_the_message_can_be_retried_with_another(newcomer, provider):
    chat = newcomer.connect("nvidia").chat(provider="nvidia", model="brand/new")
    failed = chat.send("Look", attachment_ids=[chat.upload(picture())])
    assert (failed.error["code"], provider.requests) == ("images_not_supported", [])
    newcomer.ok("PATCH", chat.path, {"provider": "nvidia"})
    newcomer.events(newcomer.ok("POST", f"/api/runs/{failed.run_id}/retry")["run_id"])
    assert widths(provider.requests[0]) == [[300]]
