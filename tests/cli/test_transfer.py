import json

from tests.history.samples import exchange, transcripts
from tests.support.pictures import picture
from tests.support.process import ServerProcess


def test_chats_are_imported_exported_and_backed_up(process, provider, tmp_path):
    server = process.start_with_model()
    (source := tmp_path / "conversations.json").write_text(json.dumps([exchange("Sound"), {"title": "Bad\x1b[2J"}]))
    result = server.parley("import", source)
    assert (result.returncode, result.stdout) == (1, "Chats imported: 1. Already there: 0.\n")
    assert (result.stderr.startswith("Not imported: Bad"), "\x1b" in result.stderr) == (True, False)

    archive, page, other = tmp_path / "all.zip", tmp_path / "one.md", server.add_user("other@example.com")
    server.parley("export", archive)
    assert "File exists" in server.parley("export", archive).stderr
    assert server.parley("import", archive, "--key", other.key).returncode == 0
    assert transcripts(other) == {"Sound": ["Hi", "Hello"]}
    server.parley("export", page, "--chat", server.owner.list("/api/chats")[0]["id"])
    assert page.read_text().startswith("# Sound\n")

    chat = other.connect("openai").chat(title="Photo")
    chat.send("Look", attachment_ids=[image := chat.upload(picture())])
    (folder := tmp_path / "elsewhere").mkdir()
    restored = ServerProcess(folder, provider)
    assert server.parley("backup", restored.data).returncode == 0
    assert "exists already" in server.parley("backup", restored.data).stderr
    content = chat.content(image).content
    other.ok("DELETE", chat.path)
    try:
        chat = chat.at(restored.start())
        assert (chat.content(image).content, chat.send("Again").ending) == (content, "run_completed")
    finally:
        restored.kill()
