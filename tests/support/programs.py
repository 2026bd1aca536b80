import os
import shutil

import pytest


def require_program(*names):
    """The path of the first of `names` that is installed. Without one a test skips, but never in CI."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    reason = f"needs {' or '.join(names)} on the PATH (see docs/development.md)"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
