import json
import zipfile

from playwright.sync_api import expect

from tests.browser.tab import PHONE
from tests.history.samples import exchange, zipped


def test_an_export_is_imported_taken_out_again_and_the_account_deleted(deployment, new_tab, tmp_path):
    user = deployment.add_user("ada@example.com").connect()
    chats = [exchange("Lisbon"), exchange("Old") | {"is_archived": True}, {"title": "<b>Broken</b>", "mapping": 5}]
    (source := tmp_path / "chatgpt.zip").write_bytes(zipped({"conversations.json": chats}))
    tab = new_tab(deployment.url).visit("/settings/account", key=user.key)
    tab.field("File to import").set_input_files(source)
    tab.shows("2 chats imported")
    tab.shows("<b>Broken</b>")
    expect(tab.sidebar.get_by_role("link", name="Lisbon")).to_be_visible()

    tab.button("Export everything").click()
    with tab.page.expect_download() as download:
        tab.button("Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        titles = {json.loads(archive.read(name))["title"] for name in archive.namelist() if name.startswith("chats/")}
    assert (titles, download.value.suggested_filename[-4:]) == ({"Lisbon", "Old"}, ".zip")
    tab.is_accessible()
    tab.button("Unarchive: Old").click()
    expect(tab.sidebar.get_by_role("link", name="Old")).to_be_visible()
    tab.page.set_viewport_size(PHONE["viewport"])
    tab.fits_its_screen()

    tab.expects_failed_requests("401|403")
    tab.button("Delete account").click()
    tab.field("Type ada@example.com to confirm").fill("ada@example.com")
    tab.button("Delete everything").click()
    expect(tab.button("Sign in")).to_be_visible()
    assert user.send("GET", "/api/me").is_client_error
