"""The ways to reopen a session outside Agentic. Values stay values: quoted for the shell, encoded for URLs."""

import re
import shlex
from urllib.parse import quote

from django.utils.translation import gettext as _

from agents.models import Session
from agents.options import OPENCHAMBER_SESSION_PATH, OPENCHAMBER_URL, TERMINAL_URL_TEMPLATE

PLACEHOLDER = re.compile(r"\{(session|cwd|harness|command)\}")
# Whole quoted strings, escaped characters and plain text; what follows them is a quotation mark that is still open.
CLOSED = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\])*""", re.DOTALL)


def reopen_links(session: Session) -> list[dict[str, str]]:
    if not session.external_id:
        return []
    harness = session.harness
    values = {"session": session.external_id, "cwd": session.cwd, "harness": harness.name if harness else ""}
    values["command"] = fill_command(harness.resume_command or harness.profile.resume if harness else "", values)
    links = []
    if base := OPENCHAMBER_URL.get():
        url = fill_url(base.rstrip("/") + OPENCHAMBER_SESSION_PATH.get(), values)
        links.append({"id": "openchamber", "label": _("Open in OpenChamber"), "url": url})
    if template := TERMINAL_URL_TEMPLATE.get():
        links.append({"id": "terminal", "label": _("Open in terminal"), "url": fill_url(template, values)})
    if values["command"]:
        links.append({"id": "command", "label": _("Copy resume command"), "command": values["command"]})
    return links


def fill_url(template: str, values: dict[str, str]) -> str:
    def encoded(found: re.Match[str]) -> str:
        is_in_path = found[1] == "cwd" and "?" not in template[: found.start()]
        return quote(values[found[1]], safe="/" if is_in_path else "")

    return PLACEHOLDER.sub(encoded, template)


def fill_command(template: str, values: dict[str, str]) -> str:
    """A placeholder may stand inside the template's own quotes, which are then closed around it."""

    def quoted(found: re.Match[str]) -> str:
        before = template[: found.start()]
        closed = CLOSED.match(before)
        mark = before[closed.end() :][:1] if closed else ""
        return mark + shlex.quote(values.get(found[1], "")) + mark

    return PLACEHOLDER.sub(quoted, template)
