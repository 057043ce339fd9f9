"""Headless Chromium, from the PATH or from $CHROMIUM."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _NAMES)), None)
_QUIET = (
    "--disable-background-networking --disable-component-update --disable-gpu --disable-quic "
    "--disable-sync --no-first-run"
).split()


@contextlib.contextmanager
def chromium(microphone=None):
    """A browser. If a WAV file is given, pages that have the permission hear it as a microphone."""
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=_QUIET + (fake if microphone else [])
        )
        with contextlib.closing(browser):
            yield browser


def upload(page, files, clips):
    """Give the page one file or several, and wait for the answer on this many clips."""
    page.set_input_files("input[type=file]", files)
    heard = "text => document.getElementById('heard').textContent.startsWith(text)"
    page.wait_for_function(heard, arg=f"{clips} clip", polling=10)
