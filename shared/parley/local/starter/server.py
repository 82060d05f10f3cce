"""The starter model's process. It reads a key, prints its address, and ends when its standard input does."""

import os
import sys
import tempfile
import threading
from pathlib import Path

from platformdirs import user_cache_path

from parley.local.starter import CONTEXT_LENGTH, NAME, REPOSITORY

_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def main() -> None:
    key = sys.stdin.readline().strip()
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        _serve(_model_file(), key)
    except ImportError:
        sys.exit('The starter model needs packages that are not installed. Install Parley with the extra "starter".')
    except Exception as error:
        sys.exit(f"The starter model could not be set up: {str(error).partition(chr(10))[0]}")


def _exit_with_parent() -> None:
    """A pipe closes even when the parent is killed outright."""
    while os.read(0, 1):
        pass
    os._exit(0)


def _model_file() -> Path:
    path = user_cache_path("parley", ensure_exists=True) / f"{NAME}.q8.gguf"
    if path.exists():
        return path
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    from parley.local.starter.convert import to_gguf

    print(f"Downloading the starter model, {REPOSITORY} (270 MB, once).", file=sys.stderr)
    files = {name: Path(hf_hub_download(REPOSITORY, name)) for name in _FILES}
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        to_gguf(files, draft)
        draft.replace(path)
    return path


def _serve(model: Path, key: str) -> None:
    import xllamacpp

    # llama.cpp writes its log straight to both descriptors.
    announcements = os.fdopen(os.dup(1), "w")
    for descriptor in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    params = xllamacpp.CommonParams()  # Its defaults bind a free port on loopback.
    params.model.path, params.model_alias, params.n_ctx = str(model), {NAME}, CONTEXT_LENGTH
    params.api_keys, params.offline, params.ui = [key], True, False
    # A model this small rambles at llama.cpp's usual temperature, and loops without a penalty.
    params.sampling.temp, params.sampling.penalty_repeat = 0.3, 1.1
    server = xllamacpp.Server(params)
    print(server.listening_address, file=announcements, flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        os._exit(0)
