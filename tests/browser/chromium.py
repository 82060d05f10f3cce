"""Finds a Chromium to drive. Run as a program, it installs one if there is none."""

import os
import shutil
import subprocess
import sys

from parley.browser.sources import LEAN

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
_LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
_FAKE_MICROPHONE = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


def find():
    """None leaves the choice to Playwright, which then uses its own download."""
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)


def launch(playwright):
    return playwright.chromium.launch(executable_path=find(), args=LEAN + _QUIET + _LOOPBACK_ONLY + _FAKE_MICROPHONE)


def install():
    if shutil.which("apt-get") and os.geteuid() == 0:
        apt = "apt-get update -qq && apt-get install -qq --no-install-recommends chromium"
        subprocess.run(apt, shell=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})
    if not find():
        subprocess.run([sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"], check=True)


if __name__ == "__main__" and not find():
    install()
