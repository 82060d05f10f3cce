"""Work that was waiting when a backup was made goes on from the backup."""

from dataclasses import replace

import pytest

from tests.faults.household import carry_on, move_in
from tests.support.deployment import LocalDeployment


@pytest.mark.only_on("local")
def test_a_backup_of_a_running_server_is_a_whole_data_folder(deploy, near, provider, tmp_path, pass_time, process):
    original = deploy(**near.settings)
    home = move_in(original, near)
    assert process.parley("backup", tmp_path / "copy", "--data", original.data).returncode == 0
    original.stop()
    restored = LocalDeployment(tmp_path / "copy", provider, **near.settings)
    try:
        carry_on(replace(home, user=home.user.at(restored)), restored, near, pass_time)
    finally:
        restored.stop()


@pytest.mark.only_on("aws")
@pytest.mark.timeout(300)
def test_the_table_and_the_bucket_are_enough_without_executions_or_timers(deploy, near, cloud, pass_time):
    original = deploy(**near.settings)
    home = move_in(original, near)
    original.stop()
    items, blobs = cloud.items(), cloud.blobs()
    cloud._create_resources()
    for item in items:
        cloud.admin("dynamodb").put_item(TableName=cloud.resources.table, Item=item)
    for name, data in blobs.items():
        cloud.admin("s3").put_object(Bucket=cloud.resources.bucket, Key=name, Body=data)
    restored = deploy(**near.settings)
    carry_on(replace(home, user=home.user.at(restored)), restored, near, pass_time)


@pytest.mark.only_on("local")
def test_without_the_vault_key_chats_are_kept_and_secrets_must_be_saved_again(deploy):
    original = deploy()
    chat = original.add_user().connect("openai").chat()
    chat.send("Before")
    original.stop()
    (original.data / "vault.key").unlink()
    chat = chat.at(deploy())
    assert chat.send("Without").error["code"] == "secret_unreadable"
    chat.user.connect("openai")
    chat.send("After")
    assert chat.texts() == ["Before", "ok", "Without", "After", "ok"]
