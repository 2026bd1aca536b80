import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from agents.sandbox import bubblewrap

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"


def require_program(*names):
    """The path of the first of `names` that is installed. Without one a test skips, but never in CI."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return _do_without(f"needs {' or '.join(names)} on the PATH (see docs/development.md)")


def require_bubblewrap():
    if cause := bubblewrap.trouble():
        _do_without(f"needs bubblewrap. {cause}")


def _do_without(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


@contextmanager
def chromium():
    program = require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", MAC_CHROME)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
