"""Sending, streaming, and what happens when either is disturbed."""

from playwright.sync_api import expect

from tests.support.provider import CUT, Gate, refuse, say

STREAM = "**/messages/stream"


def only_chat(user):
    (chat,) = user.list("/api/chats")
    return [message["text"] for message in user.list(f"/api/chats/{chat['id']}/messages")]


def test_a_reply_streams_in_as_markdown(tab, provider):
    gate = Gate()
    rest = ["**done** &amp; dusted\n\n| a | b |\n|--|--:|\n| 1 | 2 |\n\n", "```python\nimport os\n```"]
    provider.will(say("# Plan\n\n- one\n- two\n\nHalf ", gate, *rest))
    tab.composer.fill("First line")
    tab.composer.press("Shift+Enter")
    tab.page.keyboard.type("second")
    tab.composer.press("Enter")
    expect(tab.answers.locator("p")).to_have_text("Half")
    expect(tab.composer).to_be_focused()
    gate.open()
    expect(tab.answers.locator("p")).to_have_text("Half done & dusted")
    expect(tab.answers.get_by_role("listitem")).to_have_text(["one", "two"])
    expect(tab.answers.get_by_role("cell")).to_have_text(["1", "2"])
    expect(tab.answers.locator(".hljs-keyword")).to_have_text("import")
    tab.button("Copy code").click()
    expect(tab.button("Copied")).to_be_visible()
    assert tab.page.evaluate("navigator.clipboard.readText()") == "import os"
    assert provider.requests[0].conversation == ["First line\nsecond"]
    expect(tab.sidebar.get_by_role("link", name="First line second")).to_have_attribute("aria-current", "page")
    tab.is_accessible()


def test_formulas_are_typeset_and_prices_are_not(tab, provider, trap):
    formulas = r"\(a^2\), $b_1$ and" + "\n\n\\[\n\\sqrt{x}\n=\n\\vec{v}\n\\]\n\n"
    provider.will(say(formulas, rf"$\includegraphics{{{trap.origin}/a}}$ costs $5 to $10, or $5-$10 \[1\]. $\oops{{$"))
    tab.send("Maths")
    expect(tab.answers.locator("math")).to_have_count(4)
    expect(tab.answers).to_contain_text(r"costs $5 to $10, or $5-$10 [1]. $\oops{$")


def test_stop_keeps_a_marked_partial_reply_and_retry_answers_again(tab, provider):
    gate = Gate()
    provider.will(say("Once upon", gate), say("The whole story"))
    tab.send("Tell a story")
    expect(tab.answers).to_have_text(["Once upon"])
    tab.button("Stop").click()
    tab.shows("Stopped · partial reply")
    assert gate.abandoned.wait(10)
    tab.button("Retry").click()
    tab.settles_on(["Tell a story"], ["Once upon", "The whole story"])
    expect(tab.button("Retry")).to_have_count(0)


def test_a_message_that_was_not_answered_says_why_and_can_be_retried(tab, provider):
    provider.will(refuse(401), say("Half", CUT), say("Whole"))
    tab.send("Hello")
    tab.shows("Not answered · Retry")
    tab.page.reload()
    expect(tab.link("Open Providers")).to_be_visible()
    tab.is_accessible()
    tab.button("Retry").click()
    tab.shows("Interrupted · partial reply")
    tab.button("Retry").click()
    tab.settles_on(["Hello"], ["Half", "Whole"])
    expect(tab.page.get_by_text("Not answered")).to_have_count(0)


def test_a_reload_and_a_second_tab_pick_up_the_running_reply(tab, new_tab, provider):
    first, second = Gate(), Gate()
    provider.will(say("one ", first, "two ", second, "three"))
    tab.send("Count")
    expect(tab.answers).to_have_text(["one"])
    tab.page.reload()
    expect(tab.answers).to_have_text(["one"])
    first.open()
    other = new_tab(tab.page.url, beside=tab).visit("")
    for each in (tab, other):
        expect(each.answers).to_have_text(["one two"])
    second.open()
    tab.settles_on(["Count"], ["one two three"])
    other.send("Again")
    for each in (tab, other):
        each.settles_on(["Count", "Again"], ["one two three", "ok"])


def test_a_dropped_connection_resumes_after_the_last_event(tab, provider):
    first, second = Gate(), Gate()
    provider.will(say("one ", first, "two ", second, "three"))
    tab.expects_failed_requests("ERR_")
    tab.send("Count")
    expect(tab.answers).to_have_text(["one"])
    tab.page.context.set_offline(True)
    tab.page.evaluate("window.stop()")  # Going offline leaves open connections alone.
    tab.shows("Reconnecting")
    first.open()
    with tab.page.expect_response("**/events") as resumed:
        tab.page.context.set_offline(False)
    assert resumed.value.request.headers["last-event-id"]
    expect(tab.answers).to_have_text(["one two"])
    second.open()
    tab.settles_on(["Count"], ["one two three"])


def test_a_message_whose_answer_was_lost_is_resent_and_never_doubled(tab, user, provider):
    def deliver_and_lose_the_answer(route):
        route.fetch()
        route.abort()

    tab.expects_failed_requests("ERR_FAILED")
    tab.page.route(STREAM, deliver_and_lose_the_answer, times=2)
    with tab.page.expect_response(STREAM):
        tab.send("Only once")
    tab.settles_on(["Only once"], ["ok"])
    assert (only_chat(user), len(provider.requests)) == (["Only once", "ok"], 1)


def test_a_message_shows_as_sending_and_outlives_a_reload(tab, user):
    tab.expects_failed_requests("ERR_FAILED")
    tab.page.route(STREAM, lambda route: route.abort())
    tab.send("Hold on")
    tab.shows("Sending · waiting for the connection")
    tab.page.reload()
    tab.shows("Sending")
    assert only_chat(user) == []
    tab.page.unroute(STREAM)
    tab.settles_on(["Hold on"], ["ok"])
    assert only_chat(user) == ["Hold on", "ok"]


def test_a_refused_message_goes_back_to_the_composer(tab):
    refusal = {"error": {"code": "rate_limited", "message": "Too many this minute."}}
    tab.expects_failed_requests("429")
    tab.page.route(STREAM, lambda route: route.fulfill(status=429, json=refusal))
    tab.send("Too soon")
    tab.shows("Too many this minute.")
    tab.button("Edit").click()
    expect(tab.composer).to_have_value("Too soon")
    expect(tab.questions).to_have_count(0)


def test_a_turn_from_another_device_appears(tab, user):
    tab.send("Here")
    tab.settles_on(["Here"], ["ok"])
    (chat,) = user.list("/api/chats")
    user.ok("POST", f"/api/chats/{chat['id']}/messages", {"text": "There"})
    tab.settles_on(["Here", "There"], ["ok", "ok"])


def test_older_messages_load_on_scrolling_up_and_the_reader_keeps_their_place(tab, user):
    chat = user.chat()
    for number in range(45):
        chat.send(f"Question {number}")
    tab.visit(f"/chats/{chat.id}")
    expect(tab.questions.last).to_be_in_viewport()
    for loaded, first in ((20, "Question 25"), (40, "Question 5")):
        expect(tab.questions).to_have_count(loaded)
        tab.field("Messages").evaluate("box => box.scrollTop = 0")
        expect(tab.questions).not_to_have_count(loaded)
        expect(tab.questions.get_by_text(first, exact=True)).to_be_in_viewport()
    expect(tab.questions).to_have_text([f"Question {number}" for number in range(45)])
    tab.send("Back to now")
    expect(tab.questions.last).to_have_text("Back to now")
    expect(tab.questions.last).to_be_in_viewport()


def test_a_long_reply_is_followed_until_the_reader_scrolls_up(tab, provider):
    gate = Gate()
    provider.will(say("Start\n\n", "Line\n\n" * 60, "Middle\n\n", gate, "Line\n\n" * 60, "End"))
    tab.send("Go on")
    expect(tab.page.get_by_text("Middle")).to_be_in_viewport()
    tab.field("Messages").evaluate("box => box.scrollTop -= 20")
    expect(tab.button("Go to the latest message")).to_be_visible()
    gate.open()
    expect(tab.button("Copy reply")).to_be_visible()
    expect(tab.page.get_by_text("Middle")).to_be_in_viewport()
    tab.button("Go to the latest message").click()
    expect(tab.page.get_by_text("End", exact=True)).to_be_in_viewport()


def test_a_reply_cut_short_by_a_crash_is_marked_without_a_reload(process, provider, new_tab):
    provider.will(say(*["word "] * 1000, pace=0.05), say("Whole"))
    tab = new_tab(process.url).visit(key=process.start_with_model().owner.key)
    tab.expects_failed_requests("ERR_")
    tab.send("Hello")
    expect(tab.answers).to_contain_text(["word " * 40])
    process.kill()
    tab.shows("Reconnecting")
    process.start_with_model()
    tab.shows("Interrupted · partial reply")
    tab.button("Retry").click()
    tab.settles_on(["Hello"], [only_chat(process.owner)[1], "Whole"])


def test_hostile_markdown_stays_text(tab, provider, trap):
    markup = f'<img src="{trap.origin}/a" onerror="document.title=1"><script>document.title=1</script>'
    links = "[one](javascript:alert(1)) [two](&#106;avascript:alert(1)) [three](data:text/html,x) [four](/api/me)"
    images = f"![chart]({trap.origin}/b?chat=secret)\n\n[![badge]({trap.origin}/c)]({trap.origin}/d)"
    provider.will(say(f"{markup}\n\n{links} &lt;b&gt; <b>bold</b>\n\n{images}\n\n{'>' * 200} deep"))
    tab.send(markup)
    tab.shows("deep")
    expect(tab.questions).to_have_text([markup])
    expect(tab.answers).to_contain_text([f"{markup}one two three four <b> <b>bold</b>"])
    expect(tab.page.locator("article").locator("img, script, b")).to_have_count(0)
    targets = tab.answers.get_by_role("link").evaluate_all("links => links.map(link => [link.href, link.rel])")
    assert targets == [[f"{trap.origin}/{path}", "noopener noreferrer"] for path in ("b?chat=secret", "d")]
