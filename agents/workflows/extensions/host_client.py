"""Asking the host process about an extension. Whatever the extension does there, it cannot take the app with it."""

import contextlib
import json
import shlex
import sys
import time
from pathlib import Path
from uuid import uuid4

from django.conf import settings
from django.utils.translation import gettext as _

from agents.guard.command import Guarded
from agents.processes.environment import inherited_environment
from agents.workflows.extensions.models import Extension
from agents.workflows.models import Visit
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.text import storable

LOAD_SECONDS = 10


def write_request(extension: Extension, **more: object) -> Path:
    (folder := settings.DATA_DIR / "exchanges").mkdir(exist_ok=True)
    exchange = folder / f"{uuid4().hex}.json"
    exchange.write_text(json.dumps({"kind": extension.kind, "location": extension.location, **more}))
    return exchange


def command_for(exchange: Path) -> str:
    return shlex.join([sys.executable, "-I", "-B", "-u", "-m", "agents.workflows.extensions.host", str(exchange)])


def read_answer(exchange: Path) -> JsonObject:
    try:
        reply = json.loads(exchange.read_text())
    except (OSError, ValueError):
        reply = {}
    if "answer" not in reply:
        raise Refused(storable(reply.get("error", ""))[:2000] or _("It ended its process without an answer."))
    return reply["answer"]


def describe(extension: Extension) -> JsonObject:
    """Return the `tools` and `workflows` that the extension registers."""
    exchange = write_request(extension)
    command = ["sh", "-c", f"exec {command_for(exchange)} >/dev/null 2>&1 </dev/null"]
    host = Guarded(command, str(exchange.parent), inherited_environment(), f"extension-{exchange.stem}")
    try:
        with host.process:
            host.wait(LOAD_SECONDS)
            has_ended = host.exit_code is not None
            host.end()
        if not has_ended:
            raise Refused(_("It did not load within %(seconds)s seconds.") % {"seconds": LOAD_SECONDS})
        return read_answer(exchange)
    finally:
        exchange.unlink()


def remove_old_exchanges() -> None:
    """Delete old request files. A tool's answer stays until its visit has ended, in case of a crash."""
    in_use = set(Visit.objects.live().values_list("state__exchange", flat=True))
    for exchange in (settings.DATA_DIR / "exchanges").glob("*.json"):
        with contextlib.suppress(FileNotFoundError):
            if str(exchange) not in in_use and time.time() - exchange.stat().st_mtime > 3600:
                exchange.unlink()
