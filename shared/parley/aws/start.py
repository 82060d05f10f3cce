"""Shortens a cold start, which is nearly all imports."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def starting() -> Iterator[None]:
    """What is made meanwhile lives as long as the process, so the collector has nothing to find in it, now or later."""
    gc.disable()
    from pydantic import BaseModel

    # FastAPI builds validators for the whole of OpenAPI as it is imported. With this they wait until they are used.
    BaseModel.model_config["defer_build"] = True
    import fastapi  # noqa: F401

    del BaseModel.model_config["defer_build"]
    yield
    gc.freeze()
    gc.enable()


def nobody_waits() -> bool:
    """Whether this start is for a snapshot or for provisioned concurrency, and so should leave nothing for later."""
    return os.environ.get("AWS_LAMBDA_INITIALIZATION_TYPE", "on-demand") != "on-demand"
