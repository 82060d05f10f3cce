"""`make openapi` runs this."""

import json
import tempfile
from pathlib import Path

from parley.app.api import create_app
from parley.app.services import Services
from parley.backends.local import open_local
from parley.core.settings import Settings

DOCS = Path(__file__).parents[2] / "docs"


def current_openapi():
    with tempfile.TemporaryDirectory() as data:
        return create_app(Services(Settings.load(), open_local(Path(data)))).openapi()


if __name__ == "__main__":
    (DOCS / "openapi.json").write_text(json.dumps(current_openapi(), indent=1, ensure_ascii=False) + "\n", "utf-8")
