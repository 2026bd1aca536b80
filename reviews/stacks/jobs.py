"""Moves stacked work whose workflow has finished without landing it."""

from django.db import transaction
from django.db.models import QuerySet

from agents.runs.follow_ups import follow_up
from agents.workflows.models import is_enrolled
from agents.worktrees.models import StackBase, was_stacked
from reviews.stacks.stack import NeedsAgent, Stack
from tasks.lib.errors import Refused
from tasks.lib.locks import locked
from tasks.models import Task
from tasks.services.timeline import record


def handed_in() -> QuerySet[Task]:
    return Task.objects.in_flight().filter(was_stacked(), ~is_enrolled("pk"), submitted_at__isnull=False)


def follow(task_id: int) -> None:
    """Move the task onto what is below it now, and verify it. Its agent is asked once to resolve a conflict."""
    with locked(f"stack-{task_id}"):
        if not (task := handed_in().filter(pk=task_id).first()):
            return
        stack = Stack(task)
        try:
            if not stack.is_busy and not stack.rejection() and stack.is_steady:
                _move(stack)
        except Refused as cause:
            with transaction.atomic():
                if not task.events.filter(type="worktree_warning", message=str(cause)).exists():
                    record("worktree_warning", str(cause), task.pk)


def _move(stack: Stack) -> None:
    task = stack.task
    for work in stack.outdated():
        try:
            stack.move(work)
        except NeedsAgent as request:
            if not task.runs.filter(prompt__contains=str(request)).exists():
                follow_up(task, str(request), work.worktree)
            return
    newest = StackBase.objects.filter(worktree__task=task).first()
    if newest and not task.verifications.filter(created_at__gte=newest.created_at).exists():
        stack.verify()
