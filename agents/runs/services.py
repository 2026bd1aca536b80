"""What people do with runs."""

import os
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from agents.harnesses.services import choose_harness, default_policy
from agents.models import Policy, Run, RunEvent, Session, Worktree
from agents.models.harness import CHOOSABLE_POLICIES
from agents.runs import lifecycle, queue
from agents.runs.summary import summary_prompt
from agents.runs.transcript import Transcript
from agents.worktrees.services import create_worktree, require_usable, scratch_folder
from tasks import provenance
from tasks.errors import Invalid, Refused, find, validate
from tasks.models import Task
from tasks.services import gates
from tasks.services.tasks import mark_started, one_of
from tasks.services.timeline import record


def start_run(
    task: Task,
    prompt: str,
    *,
    harness_id: str | None = None,
    worktree_id: int | None = None,
    cwd: str | None = None,
    permissions: str | None = None,
    model: str | None = None,
    new_session: bool = False,
) -> Run:
    """Queue a prompt. It continues the task's latest session with that harness in that folder."""
    harness = choose_harness(harness_id, task)
    policy = one_of(list(dict(CHOOSABLE_POLICIES)), permissions, _("Permissions")) if permissions else ""
    run = Run(task=task, prompt=prompt, permissions=policy or default_policy(harness), model=model or harness.model)
    _check(run)  # Before a worktree is made for it.
    worktree, folder = _place(task, worktree_id, cwd)
    with transaction.atomic():
        earlier = task.runs.chats().filter(session__harness=harness, session__cwd=folder).first()
        if earlier and not new_session:
            run.session = earlier.session
        else:
            run.session = Session.objects.create(task=task, harness=harness, worktree=worktree, cwd=folder)
        mark_started(task)
        return _enqueue(run, "run_queued", _("Prompted %(name)s") % {"name": harness})


def refresh_context(task: Task, harness_id: str | None = None) -> Run:
    """Have an agent rewrite the summary and next steps. While one is at it, asking again returns that run."""
    harness = choose_harness(harness_id, task)
    run = Run(task=task, kind=Run.Kind.REFRESH_CONTEXT, permissions=Policy.READ, model=harness.model)
    run.prompt = summary_prompt(task)
    _check(run)
    worktree = next((each for each in task.worktrees.active() if os.path.isdir(each.path)), None)
    folder = worktree.path if worktree else scratch_folder(task)
    with transaction.atomic():
        if under_way := task.runs.active().filter(kind=Run.Kind.REFRESH_CONTEXT).first():
            return under_way
        run.session = Session.objects.create(task=task, harness=harness, worktree=worktree, cwd=folder)
        return _enqueue(run, "context_refresh", _("Asked %(name)s for a new summary") % {"name": harness})


@transaction.atomic
def cancel_run(run: Run) -> Run:
    provenance.require_person(_("Only a person can stop a run."))
    run.refresh_from_db()
    if run.status == Run.Status.QUEUED:
        lifecycle.finish(run, Run.Status.CANCELLED)
    elif not run.is_active:
        raise Refused(_("Run %(id)s has already ended.") % {"id": run.pk})
    elif run.interrupt != Run.Interrupt.CANCEL:
        run.this_attempt().update(interrupt=Run.Interrupt.CANCEL)
        record("run_stopping", _("Asked the agent to stop"), run.task_id, run_id=run.pk)
    run.refresh_from_db()
    return run


@transaction.atomic
def retry_run(run: Run) -> Run:
    """Send the prompt again, as a new run in the same session."""
    if run.status not in (Run.Status.FAILED, Run.Status.CANCELLED):
        raise Refused(_("Only a run that failed or was stopped can be retried."))
    harness = choose_harness(run.session.harness_id)
    fields: dict[str, Any] = {name: getattr(run, name) for name in ("task", "kind", "prompt", "permissions", "model")}
    again = Run(session=run.session, **fields)
    _check(again)
    gates.withdraw(run.gates.all(), _("the run was retried"))
    return _enqueue(again, "run_queued", _("Prompted %(name)s again") % {"name": harness})


def _check(run: Run) -> None:
    provenance.require_person(_("Only a person can start a run."))
    if not run.prompt.strip():
        raise Invalid(_("Write a prompt for the agent."))
    validate(run, exclude=["session"])


def _place(task: Task, worktree_id: int | None, cwd: str | None) -> tuple[Worktree | None, str]:
    """Where the agent works. That is the user's own checkout only when `cwd` says so."""
    if cwd:
        folder = Path(os.path.expanduser(cwd))
        if not folder.is_absolute() or not os.path.isdir(folder):
            raise Invalid(_("There is no folder %(path)s; give the full path of one.") % {"path": cwd})
        return Worktree.objects.active().filter(path=folder.resolve()).first(), str(folder.resolve())
    worktree = find(task.worktrees.all(), worktree_id) if worktree_id else task.worktrees.active().first()
    if not worktree and not task.repository_ids:
        return None, scratch_folder(task)
    worktree = worktree or create_worktree(task)
    require_usable(worktree)
    return worktree, worktree.path


def _enqueue(run: Run, event_type: str, message: str) -> Run:
    if run.task_id:
        find(Task, run.task_id)
    if removed := Worktree.objects.filter(sessions=run.session).exclude(removed_at=None).first():
        require_usable(removed)
    run.save()
    transcript = Transcript(run)
    transcript.add(RunEvent.Type.USER, run.prompt)
    transcript.flush()
    record(event_type, message, run.task_id, run_id=run.pk)
    queue.dispatch()
    return run
