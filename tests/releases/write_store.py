"""Writes this release's store, for every later release to open: `python -m tests.releases.write_store`."""

import tempfile
from pathlib import Path

import tests.conftest  # noqa: F401  It shuts out real credentials.
from parley import __version__
from parley.backends.store_format import check_format
from parley.core import clock
from tests.faults.household import move_in, neighbours
from tests.releases.dump import dump
from tests.support.deployment import LocalDeployment
from tests.support.provider import ScriptedProvider


def origins_of(provider, near):
    return {name: server.origin for name, server in (vars(near) | {"provider": provider}).items()}


def main():
    with tempfile.TemporaryDirectory() as folder, ScriptedProvider() as provider, neighbours() as near:
        urls = {f"{vendor}_url": provider.url for vendor in ("openai", "xai", "nvidia")}
        deployment = LocalDeployment(Path(folder), provider, **near.settings, **urls)
        deployment.call(check_format(deployment.services.store))
        home = move_in(deployment, near)
        deployment.stop()
        about = {"at": clock.now().isoformat(), "origins": origins_of(provider, near), "key": home.user.key}
        text = dump(deployment.data, about | {"ids": home.ids, "unfinished": home.unfinished})
    Path(__file__).with_name(f"{__version__}.jsonl").write_text(text)


if __name__ == "__main__":
    main()
