"""Sends comments on a monitored session's diff to the agent of that session."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.harnesses.models import Harness
from agents.monitor.models import MonitoredSession, State
from agents.monitor.rows import provider_of
from agents.monitor.services import make_task
from agents.runs.models import Run
from agents.runs.services import start_run
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.markdown_source import fenced

MOST_COMMENTS = 100


@dataclass
class Remark:
    path: str
    line: int
    text: str
    is_removed_line: bool = False
    # The line as the reviewer saw it.
    code: str = ""


def send_review(row: MonitoredSession, comments: Sequence[Remark] = (), text: str = "", force: bool = False) -> Run:
    """Go on with the session here, with the review as its next prompt. An outside session gets a task for that."""
    provenance.require_person(_("Only a person can review."))
    if not text.strip() and not comments:
        raise Refused(_("The review is empty; comment on a line, or write something."))
    if len(comments) > MOST_COMMENTS:
        raise Invalid(_("A review has at most 100 comments; send these first."))
    _require_free(row, force)
    task = row.task if row.is_ours else make_task(row)
    points = [_in_words(number, each) for number, each in enumerate(comments, 1)]
    prompt = "\n\n".join(filter(None, ["I have reviewed your changes.", text.strip(), *points]))
    return start_run(task, prompt, session=row.session_id)


def _require_free(row: MonitoredSession, force: bool) -> None:
    """Refuse before a task is made: a session cannot go on without its folder and its agent, nor in two places."""
    if not os.path.isdir(row.folder):
        cause = _("The session’s folder %(path)s is not there, so no agent can go on in it.")
        raise Refused(cause % {"path": row.folder})
    if not row.session and not any(
        provider_of(each) == row.provider for each in Harness.objects.all() if each.is_available
    ):
        raise Refused(
            _("No harness for %(name)s is installed, so its session cannot go on here.") % {"name": row.agent_name}
        )
    if row.state != State.IDLE and not force and not (row.session and row.session.runs.active().exists()):
        cause = _("%(name)s seems to be at work there still. Stop it first, or say that it has stopped (--force).")
        raise Refused(cause % {"name": row.agent_name})


def _in_words(number: int, remark: Remark) -> str:
    side = " (a line that you removed)" if remark.is_removed_line else ""
    code = fenced(remark.code[:500]) if remark.code.strip() else ""
    return "\n".join(filter(None, [f"{number}. {remark.path}:{remark.line}{side}", code, remark.text.strip()]))
