"""Moves a merged task's worktrees and conversations to the task that took it in, and back when that is undone."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.harnesses.models import Assignment, Harness
from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.search import RUN
from agents.runs.sessions.models import Session
from agents.signals import session_changed
from agents.worktrees.models import Checkpoint, Worktree
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import SearchDocument, Task
from tasks.snapshots.parts import Absent, Facts, Part


@receiver(signals.tasks_merging)
def hand_over_work(source: Task, target: Task, **kwargs: object) -> None:
    for worktree_id in source.worktrees.values_list("pk", flat=True):
        _move_worktree(target, str(worktree_id), True)
    for session_id in source.sessions.values_list("pk", flat=True):
        move_session(target, str(session_id), True)


def _move_worktree(task: Task, pk: str, value: object) -> None:
    if value is not Absent:  # The task that has it in the snapshot takes it back.
        Worktree.objects.filter(pk=pk).update(task=task)
        for model in (Checkpoint, Process):
            model.objects.filter(worktree_id=pk).update(task=task)


def move_session(task: Task, pk: str, value: object) -> None:
    if value is Absent:
        return
    runs = Run.objects.filter(session_id=pk)
    if working := runs.active().first():
        raise Refused(_("An agent is working on task %(id)s; stop it first.") % {"id": working.task_id})
    Session.objects.filter(pk=pk).update(task=task)
    runs.update(task=task)
    Checkpoint.objects.filter(runs_after__in=runs, worktree=None).update(task=task)
    Checkpoint.objects.filter(runs_before__in=runs, worktree=None).update(task=task)
    SearchDocument.objects.filter(kind=RUN.name, object_id__in=runs.values("pk")).update(task=task)
    for session in Session.objects.filter(pk=pk):
        session_changed.send(Session, session=session)


def _owned(model: type[Worktree] | type[Session], ids: list[int]) -> Facts:
    return [(task_id, pk, True) for task_id, pk in model.objects.filter(task__in=ids).values_list("task", "pk")]


def _read_harness(ids: list[int]) -> Facts:
    rows = Assignment.objects.filter(task__in=ids).exclude(harness=None).values_list("task", "harness")
    return [(task_id, "harness", harness_id) for task_id, harness_id in rows]


def _check_harness(task_id: int, key: str, harness_id: object) -> None:
    if harness_id is not Absent and not Harness.objects.filter(pk=str(harness_id)).exists():
        raise Refused(_("Its agent %(id)s has been deleted since.") % {"id": harness_id})


def _write_harness(task: Task, key: str, harness_id: object) -> None:
    harness = None if harness_id is Absent else Harness.objects.filter(pk=str(harness_id)).first()
    Assignment.objects.update_or_create(task=task, defaults={"harness": harness})


Part("worktree", lambda ids: _owned(Worktree, ids), _move_worktree, keeps_new=True)
Part("session", lambda ids: _owned(Session, ids), move_session, keeps_new=True)
Part("agent", _read_harness, _write_harness, check=_check_harness)
