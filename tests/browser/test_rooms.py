"""Channels, agents in them, and phones."""

from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.support.pictures import picture
from tests.support.provider import Gate, say
from tests.support.rooms import POSTS, channel, signed_in
from tests.support.twilio import SERVICE_NUMBER, SID, TOKEN, WEBHOOK, FakeTwilio, Handset


def posts(tab):
    return tab.page.locator(POSTS)


def test_a_channel_with_an_agent_from_invitation_to_removal(deployment, provider, new_tab):
    ana, gate = signed_in(deployment, "Ana").connect(), Gate()
    hers = new_tab(deployment.url).visit("/invite", ana.key)
    hers.field("Email").fill("BEN@example.com")
    hers.button("Add").click()
    hers.shows("Waiting for them to sign in")
    ben = signed_in(deployment, "Ben")
    hers.link("New channel").click()
    hers.field("Name").fill("Launch")
    hers.field("Find people").fill("ben")
    hers.button("Add Ben").click()
    hers.button("Create channel").click()
    hers.link("Members").click()
    hers.button("Add agent").click()
    hers.field("get_current_datetime").check()
    hers.button("Add").click()
    hers.shows("Ana’s agent · get_current_datetime")  # noqa: RUF001
    hers.is_accessible()

    his = new_tab(deployment.url, **PHONE).visit(key=ben.key)
    his.button("Show chats").click()
    his.sidebar.get_by_role("link", name="Launch").click()
    provider.will(say(gate, "**Friday**"))
    his.composer.fill("When, @a")
    his.button("@assistant").click()
    his.button("Send").click()
    his.shows("@assistant is answering")
    gate.open()
    expect(posts(his)).to_have_text(["When, @assistant", "Friday"])
    expect(his.page.get_by_text("is answering")).to_have_count(0)
    photo = {"name": "a.png", "mimeType": "image/png", "buffer": picture("PNG")}
    his.page.locator("input[type=file]").set_input_files([photo, photo | {"name": "empty.txt", "buffer": b""}])
    his.shows("“empty.txt” is empty.")
    his.button("Send").click()
    expect(his.page.get_by_role("img", name="a.png")).to_have_js_property("naturalWidth", 300)
    his.fits_its_screen()
    his.expects_failed_requests("404")
    hers.button("Remove Ben").click()
    his.shows("You are not in this conversation")


def test_an_unsent_message_survives_a_reload_and_history_loads_under_a_fixed_frame(deployment, new_tab):
    ana = signed_in(deployment, "Ana")
    room, texts = channel(ana), [f"line {number}" for number in range(60)]
    channel(ana, name="Other")
    for text in texts:
        room.say(text)
    tab = new_tab(deployment.url).visit(f"/rooms/{room.id}", ana.key)
    tab.expects_failed_requests("ERR_FAILED")
    tab.page.route("**/messages", lambda route: route.abort() if route.request.method == "POST" else route.fallback())
    tab.send("Are you there?")
    tab.shows("Sending…")
    tab.page.reload()
    tab.shows("Sending…")
    tab.page.unroute("**/messages")
    expect(posts(tab).last).to_have_text("Are you there?")
    tab.page.get_by_role("region", name="Messages").evaluate("box => box.scrollTo(0, 0)")
    expect(posts(tab)).to_have_text([*texts, "Are you there?"])
    for fixed in (tab.composer, tab.link("Members")):
        expect(fixed).to_be_in_viewport()
    tab.field("Search chats").fill("oth")
    expect(tab.sidebar.locator(".room-row .name")).to_have_text(["Other"])


def test_an_operator_sets_up_twilio_and_verifies_a_phone(deploy, new_tab):
    with FakeTwilio() as twilio:
        deployment = deploy(twilio_url=twilio.origin)
        tab = new_tab(deployment.url).visit("/settings/twilio", deployment.add_user(operator=True).connect().key)
        tab.button("Set up").click()
        for label, value in {"Account SID": SID, "Auth token": TOKEN, "SMS number": SERVICE_NUMBER}.items():
            tab.field(label).fill(value)
        tab.button("Save").click()
        tab.shows(deployment.url + WEBHOOK)
        phone = Handset(twilio, deployment)
        tab.link("Phone").click()
        tab.button("Add a number for SMS").click()
        tab.field("Number").fill(phone.number)
        tab.button("Continue").click()
        expect(tab.field("Code")).to_be_visible()
        tab.field("Code").fill(phone.gets_code())
        tab.button("Verify").click()
        tab.shows(f"Write from {phone.number}")
        phone.text("Hello")
        tab.sidebar.get_by_role("link", name="SMS").click()
        tab.settles_on(["Hello"], ["ok"])
