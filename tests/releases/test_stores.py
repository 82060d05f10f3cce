"""Each release leaves a store here. If one stops opening, mend the code: never write a released store again."""

import re
from datetime import datetime
from pathlib import Path

import pytest

from parley import __version__
from parley.backends.store_format import check_format
from parley.core import clock
from tests.faults.household import Household, carry_on, neighbours
from tests.releases.dump import about_of, load
from tests.releases.write_store import origins_of

STORES = {path.stem: path for path in Path(__file__).parent.glob("*.jsonl")}


def test_this_release_has_left_a_store():
    assert __version__ in STORES, "run `python -m tests.releases.write_store`"


@pytest.mark.only_on("local")
@pytest.mark.parametrize("release", sorted(STORES))
def test_a_released_store_opens_and_its_work_goes_on(deploy, provider, tmp_path, pass_time, caplog, release):
    text = STORES[release].read_text()
    about = about_of(text)
    pass_time((datetime.fromisoformat(about["at"]) - clock.now()).total_seconds())
    with neighbours() as near:
        moved = {about["origins"][name]: origin for name, origin in origins_of(provider, near).items()}
        load(re.sub(r"http://127\.0\.0\.1:\d+", lambda old: moved.get(old[0], old[0]), text), tmp_path / "data")
        deployment = deploy(**near.settings)
        deployment.call(check_format(deployment.services.store))
        home = Household(deployment.bearing(about["key"]), about["ids"], about["unfinished"])
        for path in _readable(home):
            answer = home.user.send("GET", path, **{"q": "planted"} if path == "/api/search" else {})
            assert answer.status_code in (200, 204, 409), f"{path}: {answer.text}"
        carry_on(home, deployment, near, pass_time)
    assert [record.fields for record in caplog.records if (record.name, record.levelname) == ("parley", "ERROR")] == []


def _readable(home):
    for path, methods in home.user.ok("GET", "/openapi.json")["paths"].items():
        if "get" in methods and "/operator/" not in path and set(re.findall(r"{(\w+)}", path)) <= home.ids.keys():
            yield path.format_map(home.ids)
