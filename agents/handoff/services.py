"""Writes a handoff, and starts the agent that takes the session over."""

import os
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.handoff.contents import Contents
from agents.harnesses.services import choose_harness, choose_policy
from agents.job_queue.services import stop_job
from agents.monitor import rows
from agents.monitor.digest import one_line
from agents.monitor.models import MonitoredSession, Provider, State
from agents.monitor.services import make_task
from agents.processes.models import Process
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import end_now, require_not_waiting
from agents.runs.models import Run
from agents.runs.services import start_run
from agents.runs.sessions.models import Session
from agents.terminals import services
from items.models import Item
from items.models.item import HANDOFF, MAX_CONTENT
from items.research.reports import write_artifacts
from items.services.items import add_item
from items.services.links import associate
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find
from tasks.models import Task

MAX_NOTE = 20_000


@dataclass
class Handoff:
    item: Item
    jsonl_path: Path
    markdown_path: Path
    task: Task
    folder: str
    run: Run | None = None
    process: Process | None = None


def write_handoff(session: MonitoredSession, target: str = "", note: str = "") -> Handoff:
    """Write the item and its two files, and start nothing. A session with no task gets one.

    `target` is the provider or harness that it is meant for, if that is known.
    """
    _check(note)
    session = find(MonitoredSession.objects.listed(), session.pk)
    task = make_task(session)
    contents = Contents.of(session, task, rows.place_of(session.folder), target, note.strip())
    text = contents.markdown
    files = write_artifacts("handoff", {"handoff.jsonl": contents.jsonl, "handoff.md": text})
    names = {"source": session.agent_name, "target": dict(Provider.choices).get(target, target)}
    title = (_("Handoff from %(source)s to %(target)s") if target else _("Handoff from %(source)s")) % names
    facts = {"files": files, "task_id": task.pk, "session": session.pk}
    with transaction.atomic():
        item = add_item(content=text[:MAX_CONTENT], source="note", kind=HANDOFF, title=title[:300], metadata=facts)
        associate(task, item)
    return Handoff(item, Path(files[0]), Path(files[1]), task, session.folder)


def start_handoff(handoff: Handoff, harness_id: str, permissions: str | None = None) -> Run:
    """Prompt an agent with the handoff, in a new session in the same folder."""

    def name_session(run: Run) -> None:
        run.session.label = one_line(f"{handoff.item}: {handoff.task.title}")
        Session.objects.filter(pk=run.session_id).update(label=run.session.label, keeps_folder=True)
        rows.note_runs(run.session)

    handoff.run = start_run(
        handoff.task,
        handoff.item.content,
        harness_id=harness_id,
        cwd=handoff.folder,
        permissions=permissions,
        new_session=True,
        also=name_session,
    )
    return handoff.run


def hand_off(
    session: MonitoredSession,
    harness_id: str = "",
    note: str = "",
    permissions: str | None = None,
    force: bool = False,
    relay: str = "",
) -> Handoff:
    """Write a handoff, and start that harness, or the provider `relay` in a terminal. A refusal writes nothing."""
    if not harness_id and not relay:
        return write_handoff(session, note=note)
    _check(note)
    if harness_id and relay:
        raise Invalid(_("Give a harness or a relay, not both."))
    if relay:
        template = services.relay_template(relay)
        _take_over(session, force)
        handoff = write_handoff(session, template.provider, note)
        place, files = services.Place.of(handoff.task, cwd=handoff.folder), (handoff.jsonl_path, handoff.markdown_path)
        handoff.process = services.relay(place, template, str(files[0]), str(files[1]), session.external_id)
        return handoff
    harness = choose_harness(harness_id)
    choose_policy(permissions)
    _take_over(session, force)
    handoff = write_handoff(session, rows.provider_of(harness) or harness.pk, note)
    start_handoff(handoff, harness.pk, permissions)
    return handoff


def _take_over(session: MonitoredSession, force: bool) -> None:
    if not os.path.isdir(session.folder):
        raise Refused(
            _("The session’s folder %(path)s is not there, so no agent can go on in it.") % {"path": session.folder}
        )
    runs = Run.objects.filter(session=session.session_id or 0)
    if runs.running().exists():
        raise Refused(_("An agent is working in that session; stop it first."))
    if session.state != State.IDLE and not runs.queued().exists() and not force:
        raise Refused(
            _("%(name)s seems to be at work there still. Stop it first, or say that it has stopped (--force).")
            % {"name": session.agent_name}
        )
    require_not_waiting(agents := LiveAgent.objects.filter(session=session.session_id or 0))
    # Such as one that waits out a usage limit. It would later do the same work again; its prompt is handed over.
    for queued in runs.queued():
        stop_job(queued)
    end_now(agents)  # Else it could wake, and work beside the next one.


def _check(note: str) -> None:
    provenance.require_person(_("Only a person can hand a session over."))
    if len(note) > MAX_NOTE:
        raise Invalid(_("A handoff’s note can have %(most)s characters at most.") % {"most": MAX_NOTE})
