from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.support.pictures import picture
from tests.support.provider import say


def test_a_visitor_reads_a_shared_chat_until_its_link_is_revoked(deployment, provider, new_tab):
    user = deployment.add_user().connect("openai")
    provider.will(say("It is **red**. <script>alert(1)</script>"))
    chat = user.chat()
    chat.send("What colour is <i>this</i>?", attachment_ids=[chat.upload(picture())])
    path = f"/shared/{user.ok('POST', f'{chat.path}/shares')['token']}"

    visitor = new_tab(deployment.url, **PHONE).visit(path)
    expect(visitor.page.get_by_role("heading")).to_have_text("What colour is <i>this</i>?")
    expect(visitor.answers).to_have_text("It is red. <script>alert(1)</script>")
    expect(visitor.page.get_by_alt_text("Attached")).to_have_js_property("naturalWidth", 300)
    visitor.is_accessible()
    visitor.fits_its_screen()

    owner = new_tab(deployment.url).visit("/settings/account", key=user.key)
    owner.button("Revoke link").click()
    expect(owner.button("Revoke link")).to_be_hidden()
    visitor.expects_failed_requests("404")
    visitor.visit(path).shows("This link does not work")
