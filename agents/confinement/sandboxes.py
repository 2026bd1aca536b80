"""The sandbox of a run or a process, made from the paths that the job was handed."""

import os
import re
from pathlib import Path

from agents.confinement import policy
from agents.confinement.gates import Asker
from agents.confinement.launcher import Sandbox
from agents.confinement.mounts import Places
from agents.harnesses.models import Harness
from agents.job_queue.this_host import this_host
from agents.processes.environment import command_folder
from agents.processes.models import Process
from agents.runs.attachments import folder_of
from agents.runs.models import Run
from agents.runs.trusted_repositories import trusted_repositories
from agents.sandbox.choice import NONE
from agents.worktrees.hooks import hook_files
from agents.worktrees.layout import files_of, user_checkout
from agents.worktrees.models import Recipe, Worktree
from items.options import ARTIFACTS_DIR
from tasks.lib.git import ask_git
from tasks.models import Task

IN_THE_CHECKOUT = re.compile(r"""\$\{?AGENTIC_REPOSITORY\}?["']?/((?!\.\.)[\w.@/-]+)""")


def sandbox_of_run(run: Run, harness: Harness) -> Sandbox:
    session, worktree = run.session, run.session.worktree
    places = Places({session.folder: worktree.branch if worktree else ""}, run.writes, harness=harness)
    sandbox = Sandbox(policy.for_run(run, harness), places, Asker(run, worktree.repository_id if worktree else None))
    if sandbox.choice.kind != NONE:
        (attachments := folder_of(session)).mkdir(parents=True, exist_ok=True)
        places.readable = [attachments, command_folder(), ARTIFACTS_DIR.get()]
        places.folders |= {each.path: each.branch for each in _of_other_repositories(worktree)}
        _show_task(places, run.task_id)
        places.readable += _named_by_setup(worktree.repository_id) if worktree else []
    return sandbox


def sandbox_of_process(process: Process, checkout: str) -> Sandbox:
    """Return the process's sandbox. `checkout` is the user's own, of the repository that it runs in."""
    worktree = process.worktree  # A landing's check has one too, but runs in a scratch worktree.
    places = Places({process.cwd: worktree.branch if worktree and worktree.path == process.cwd else ""})
    is_server, is_check = process.kind == Process.Kind.DEV, process.kind == Process.Kind.CHECK
    sandbox = Sandbox(policy.for_process(process), places, Asker(process, process.repository_id), is_server, is_check)
    if sandbox.choice.kind == NONE:
        return sandbox
    places.readable = [command_folder(), *_named_by_setup(process.repository_id)]
    _show_task(places, process.task_id)
    if checkout and this_host.is_home and (theirs := user_checkout(checkout)):
        places.checkouts.append(files_of(theirs))
        places.stands_in_for = files_of(theirs) if is_check else ""
    if process.kind == Process.Kind.HOOK:
        show_hooks(places, checkout)
    return sandbox


def show_hooks(places: Places, store: str) -> None:
    """Make the user's hooks readable. They may be ignored files of the checkout, as husky's are."""
    hooks = hook_files(store)
    places.readable += {each.parent for each in hooks}
    places.readable += [Path(os.path.realpath(each)) for each in hooks if each.is_symlink()]
    places.scripts = "\n".join(each.read_text(errors="replace") for each in hooks if each.stat().st_size < 100_000)


def _named_by_setup(repository_id: int | None) -> list[Path]:
    """Return the checkout's ignored files that the setup command names. A person wrote that, so they are meant."""
    recipe = Recipe.objects.filter(repository=repository_id or 0).select_related("repository").first()
    if not recipe or not this_host.is_home or not (names := IN_THE_CHECKOUT.findall(recipe.setup)):
        return []
    ignored = ask_git(recipe.repository.path, "check-ignore", "-z", "--stdin", stdin="\0".join(names))
    return [Path(recipe.repository.path, name) for name in ignored.split("\0") if name]


def _of_other_repositories(worktree: Worktree | None) -> list[Worktree]:
    """Return the task's worktrees of its other repositories, since one agent works on them all."""
    if not worktree or worktree.is_side:
        return []
    own = Worktree.objects.active().filter(task=worktree.task_id, is_side=False)
    return [each for each in own.exclude(repository=worktree.repository_id) if os.path.isdir(each.path)]


def _show_task(places: Places, task_id: int | None) -> None:
    """Make readable the checkouts and worktrees that the task's brief names."""
    if task := Task.objects.filter(pk=task_id or 0).first():
        places.checkouts += [each.path for each in trusted_repositories(task, with_group=True)]
        places.readable += [each.path for each in task.worktrees.active()]
