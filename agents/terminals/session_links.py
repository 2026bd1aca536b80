"""The ways to reopen a session outside Agentic. Values stay values: quoted for the shell, encoded for URLs."""

import contextlib
import re
import shlex
from urllib.parse import quote

from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.options import OPENCHAMBER_SESSION_PATH, OPENCHAMBER_URL, TERMINAL_URL_TEMPLATE
from agents.runs.sessions.models import Session
from agents.terminals.arguments import arguments_for
from agents.terminals.command_templates import Intent, usable
from tasks.lib.errors import Invalid
from tasks.lib.options import remembered

PLACEHOLDER = re.compile(r"\{(session|cwd|harness|command)\}")
# Whole quoted strings, escaped characters and plain text; what follows them is a quotation mark that is still open.
CLOSED = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^'"\\])*""", re.DOTALL)


def resume_template(harness: Harness) -> str:
    return remembered(_resume_templates).get(harness.profile.provider, "")


def own_resume_command(session: Session) -> str:
    """Return the resume command of the session's harness, which goes before its provider's template."""
    return fill_command(session.harness.resume_command, _values(session)) if session.harness else ""


def reopen_links(session: Session) -> list[dict[str, str]]:
    if not session.external_id:
        return []
    values = _values(session) | {"command": own_resume_command(session)}
    if not values["command"] and session.harness and (template := resume_template(session.harness)):
        facts = {"session_id": session.external_id, "project_path": session.cwd}
        with contextlib.suppress(Invalid):
            values["command"] = f"cd {shlex.quote(session.cwd)} && {shlex.join(arguments_for(template, facts))}"
    links = []
    if base := OPENCHAMBER_URL.get():
        url = fill_url(base.rstrip("/") + OPENCHAMBER_SESSION_PATH.get(), values)
        links.append({"id": "openchamber", "label": _("Open in OpenChamber"), "url": url})
    if template := TERMINAL_URL_TEMPLATE.get():
        links.append({"id": "terminal", "label": _("Open in terminal"), "url": fill_url(template, values)})
    if values["command"]:
        links.append({"id": "command", "label": _("Copy resume command"), "command": values["command"]})
    return links


def _resume_templates() -> dict[str, str]:
    return dict(usable(Intent.RESUME).reverse().values_list("provider", "command"))


def _values(session: Session) -> dict[str, str]:
    return {"session": session.external_id, "cwd": session.cwd, "harness": str(session.harness or "")}


def fill_url(template: str, values: dict[str, str]) -> str:
    def encoded(found: re.Match[str]) -> str:
        is_in_path = found[1] == "cwd" and "?" not in template[: found.start()]
        return quote(values[found[1]], safe="/" if is_in_path else "")

    return PLACEHOLDER.sub(encoded, template)


def fill_command(template: str, values: dict[str, str]) -> str:
    """Fill in a command, quoting each value. Inside the template's own quotes, those are closed around it."""

    def quoted(found: re.Match[str]) -> str:
        before = template[: found.start()]
        closed = CLOSED.match(before)
        mark = before[closed.end() :][:1] if closed else ""
        return mark + shlex.quote(values.get(found[1], "")) + mark

    return PLACEHOLDER.sub(quoted, template)
