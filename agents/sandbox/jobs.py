"""The sandbox of a run or a process, made from the paths that the job was handed."""

import os

from django.conf import settings

from agents.execution.agent_environment import command_folder
from agents.models import Harness, Process, Run, Worktree
from agents.runs.attachments import folder_of
from agents.sandbox import choosing
from agents.sandbox.choice import NONE
from agents.sandbox.launching import Sandbox
from agents.worktrees.layout import files_of, user_checkout
from items.options import ARTIFACTS_DIR
from tasks.models import Task


def sandbox_of_run(run: Run, harness: Harness) -> Sandbox:
    session = run.session
    folders = {session.folder: session.worktree.branch if session.worktree else ""}
    sandbox = Sandbox(choosing.for_run(run, harness), folders, run.writes, harness=harness)
    if sandbox.choice.kind != NONE:
        (attachments := folder_of(session)).mkdir(parents=True, exist_ok=True)
        sandbox.readable = [attachments, command_folder(), ARTIFACTS_DIR.get(), *_named_in_brief(run.task_id)]
        folders |= {each.path: each.branch for each in _of_other_repositories(session.worktree)}
    return sandbox


def sandbox_of_process(process: Process, checkout: str) -> Sandbox:
    """`checkout` is the user's own, of the repository that it runs in."""
    worktree = process.worktree  # A landing's check has one too, but runs in a scratch worktree.
    branch = worktree.branch if worktree and worktree.path == process.cwd else ""
    sandbox = Sandbox(choosing.for_process(process), {process.cwd: branch})
    if sandbox.choice.kind != NONE:
        sandbox.readable = [*_named_in_brief(process.task_id)]
        if process.kind == Process.Kind.CHECK and not settings.IS_AWAY and (theirs := user_checkout(checkout)):
            sandbox.stands_in_for = files_of(theirs)
    return sandbox


def _of_other_repositories(worktree: Worktree | None) -> list[Worktree]:
    """A task with several repositories has one agent for them all."""
    if not worktree or worktree.is_side:
        return []
    own = Worktree.objects.active().filter(task=worktree.task_id, is_side=False)
    return [each for each in own.exclude(repository=worktree.repository_id) if os.path.isdir(each.path)]


def _named_in_brief(task_id: int | None) -> list[str]:
    if not (task := Task.objects.filter(pk=task_id or 0).first()):
        return []
    grouped = task.group.repositories.all() if task.group else []
    return [each.path for each in (*task.linked_repositories, *grouped, *task.worktrees.active())]
