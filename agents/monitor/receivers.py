"""Keeps the monitor's rows of our own sessions up to date."""

from django.db.models import Q
from django.dispatch import receiver

from agents.monitor import rows, search
from agents.monitor.models import MonitoredSession
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.signals import run_ended, run_queued, session_changed


@receiver(run_queued)
def note_first_run(run: Run, **kwargs: object) -> None:
    if not run.session.monitored.exists():  # A follow-up must not wait for it.
        rows.note_runs(run.session)


@receiver(run_ended)
def note_run(run: Run, **kwargs: object) -> None:
    rows.note_runs(run.session)


@receiver(session_changed)
def note_session(session: Session, **kwargs: object) -> None:
    """Update the rows of a session that was attached, edited, removed, restored or moved to another task."""
    session = Session.objects.get(pk=session.pk)
    may_link = session.external_id and not session.is_hidden and rows.is_vouched_for(session)
    named = Q(external_id=session.external_id) if may_link else Q()
    for row in MonitoredSession.objects.filter(Q(session=session) | named).select_related("session__task"):
        if row.external_id != session.external_id and not session.runs.exists():
            row.session = None  # Its id was corrected.
        elif not row.task and not row.is_ours:
            row.session = session
        rows.settle(row)
        search.follow_task(row)
