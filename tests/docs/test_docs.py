"""The reference pages say what the code does."""

import json
import re
from typing import get_args

import pytest

from parley.core.errors import ParleyError
from parley.core.events import Event
from parley.core.settings import Settings
from parley.providers.failures import EXPLANATIONS
from tests.docs.write_openapi import DOCS, current_openapi

PAGES = [*DOCS.glob("*.md"), DOCS.parent / "README.md"]


def page(name):
    return (DOCS / name).read_text("utf-8")


def test_the_openapi_file_is_current():
    assert json.loads(page("openapi.json")) == current_openapi(), "run `make openapi`"


def test_every_route_is_in_the_manual():
    manual = re.sub(r"{\w+}", "{}", "".join(path.read_text("utf-8") for path in PAGES))
    assert [path for path in current_openapi()["paths"] if re.sub(r"{\w+}", "{}", path) not in manual] == []


def test_every_setting_is_documented():
    assert [name for name in Settings.model_fields if f"`PARLEY_{name.upper()}`" not in page("settings.md")] == []


def test_every_error_code_is_documented():
    codes = {error.code for error in (ParleyError, *ParleyError.__subclasses__())} | EXPLANATIONS.keys()
    assert [code for code in codes if f"`{code}`" not in page("errors.md")] == []


def test_every_event_is_documented():
    kinds = [event.model_fields["kind"].default for event in get_args(get_args(Event)[0])]
    assert [kind for kind in kinds if f"`{kind}`" not in page("api.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
