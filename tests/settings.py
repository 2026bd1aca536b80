"""The app's settings on a scratch data folder, so that no test or tool touches the real one."""

import atexit
import os
import shutil
import tempfile

from tests.support import postgres

for name in [name for name in os.environ if name.startswith("AGENTIC_") and not name.startswith("AGENTIC_TEST_")]:
    del os.environ[name]
os.environ["AGENTIC_DATA_DIR"] = tempfile.mkdtemp(prefix="agentic-test-")
atexit.register(shutil.rmtree, os.environ["AGENTIC_DATA_DIR"], ignore_errors=True)
if postgres.IS_CHOSEN:
    os.environ["AGENTIC_DATABASE_URL"] = postgres.shared_postgres().url("postgres")

from agentic_site.settings import *  # noqa: E402, F403
from agentic_site.settings import DATA_DIR, DATABASES  # noqa: E402

if not postgres.IS_CHOSEN:  # A file, as in real use: threads then have connections of their own.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
