import os

import pytest

from agents.sandbox import bubblewrap


@pytest.fixture
def bwrap():
    """Without one that works a test skips, but never in CI."""
    if cause := bubblewrap.trouble():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs bubblewrap. {cause}")
