"""`agentic demo`: the real app on throw-away data, with a scripted agent in place of a model."""

import os
import tempfile
from pathlib import Path

from agentic_site.server.serve import serve
from agentic_site.server.supervisor import say


def serve_demo(port: int | None, browser: bool) -> None:
    with tempfile.TemporaryDirectory(prefix="agentic-demo-") as folder:
        for name in [name for name in os.environ if name.startswith("AGENTIC_")]:
            del os.environ[name]  # None of the user's folders or settings.
        os.environ |= {
            "AGENTIC_DATA_DIR": folder,
            "AGENTIC_SDLC_DIR": f"{folder}/reviews",
            "AGENTIC_REVIEW_SCAN_TICK": "0",
        }
        Path(folder, "demo").touch()
        say("This is a demo: its agent follows a script, and its data is deleted when you stop it.")
        say(f"To try the CLI on it: export AGENTIC_DATA_DIR={folder}")
        serve("127.0.0.1", port, reload=False, worker=True, browser=browser, seed="server.demo.seed")
