from django.db import transaction
from django.utils.translation import gettext as _

from agents.monitor import rows
from agents.monitor.models import MonitoredSession, SessionLog
from agents.monitor.queries import prompts_of
from agents.runs.merge import move_session
from agents.worktrees.models import Worktree
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.models import Repository, Task
from tasks.services.creation import create_task
from tasks.services.repositories import add_repository


def make_task(monitored: MonitoredSession) -> Task:
    """Make a task named after the session, and attach the session to it. If it has a task, return that."""
    provenance.require_person(_("Only a person can make a task of a session."))
    if monitored.task:
        return monitored.task
    place = rows.place_of(monitored.folder)
    repository = _repository_at(place, monitored)
    with transaction.atomic():
        row = MonitoredSession.objects.get(pk=monitored.pk)
        if row.task:
            return row.task
        if row.session and row.session.runs.active().exists():
            raise Refused(_("An agent is working in that session; stop it first."))
        repository_ids = [repository.pk] if repository else []
        task = create_task(
            row.title, description=prompts_of(row).first, repository_ids=repository_ids, status="in_progress"
        )
        if row.is_ours and row.session and not row.session.task_id:
            move_session(task, str(row.session_id), True)
        else:
            rows.attach(row, task, place, Worktree.objects.active().filter(path=place.checkout).first())
            row.save()
    monitored.refresh_from_db()
    return task


def _repository_at(place: rows.Place, monitored: MonitoredSession) -> Repository | None:
    """Return the session's repository, adding it if need be. A chat's scratch folder is none of the user's."""
    if not place.checkout or monitored.is_ours:
        return Repository.objects.filter(path=place.project).first()
    try:
        return add_repository(place.project)
    except Refused:
        return None


@transaction.atomic
def read_again(log: SessionLog) -> None:
    """Have the log read from its start, at the monitor's next scan."""
    SessionLog.objects.filter(pk=log.pk).update(fingerprint="", is_pending=True)
