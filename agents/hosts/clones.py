"""Clones and copies on another host: making them ready, and removing them."""

import logging
import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.confinement import policy
from agents.confinement.gates import Asker
from agents.confinement.launcher import Sandbox
from agents.confinement.mounts import Places
from agents.hosts.home_client import HomeClient
from agents.hosts.services import clones_folder
from agents.job_queue.lease import Interrupted
from agents.job_queue.models import Job
from agents.options import SETUP_TIMEOUT, TRASH_DAYS
from agents.processes.environment import in_a_shell, inherited_environment
from agents.processes.models import Process
from agents.runs.known_secrets import mask_for
from agents.runs.models import Run
from agents.sandbox.choice import NONE
from agents.toolchains import caches
from agents.toolchains.environment import in_worktree
from agents.worktrees.environment import worktree_environment
from agents.worktrees.inner_work import only_copies
from agents.worktrees.models import Recipe, Worktree
from agents.worktrees.setup_state import ignore_what_was_installed, stray_files
from tasks.lib.errors import Refused
from tasks.lib.git import GitError, ask_git, git
from tasks.lib.locks import locked, locked_if_free
from tasks.lib.provenance import Actor
from tasks.lib.text import plain

logger = logging.getLogger(__name__)

OUTPUT_SHOWN = 2000


def clone_of(worktree: Worktree) -> str:
    return str(clones_folder() / f"{worktree.repository_id}.git")


def copy_of(worktree: Worktree) -> str:
    return os.path.realpath(settings.DATA_DIR / "worktrees" / str(worktree.pk) / Path(worktree.path).name)


def clone(worktree: Worktree) -> None:
    """Clone the repository from its remote. If none answers it starts empty, and the home sends the history."""
    with locked(f"repository-{worktree.repository_id}"):
        if os.path.isdir(clone_of(worktree)):
            return
        clones_folder().mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=clones_folder(), prefix=".draft-") as draft:
            try:
                git(draft, "clone", "--quiet", "--bare", "--no-local", "--", worktree.repository.remote_url, "clone")
            except GitError:
                git(draft, "init", "--quiet", "--bare", "clone")
            os.rename(Path(draft, "clone"), clone_of(worktree))


def ignore_as_the_home_does(worktree: Worktree, home: HomeClient) -> None:
    """Take over the home's own ignore rules, or a secret that only they cover would be committed here."""
    with tempfile.TemporaryFile() as rules:
        home.call("ignored", into=rules)
        rules.seek(0)
        with locked(f"repository-{worktree.repository_id}"):
            (info := Path(clone_of(worktree), "info")).mkdir(exist_ok=True)
            (info / "draft").write_bytes(rules.read())
            (info / "draft").replace(info / "exclude")
            git(clone_of(worktree), "config", "core.excludesFile", os.devnull)


def set_up(worktree: Worktree, home: HomeClient, again: bool = False) -> None:
    """Fetch the ignored files that the copy needs, then run the setup command if it has passed at the home."""
    latest = worktree.processes.filter(kind=Process.Kind.SETUP).light().first()
    passed = latest if latest and latest.status == Process.Status.SUCCEEDED else None
    if (mark := _ready_mark(worktree)).exists() and mark.read_text() == str(passed and passed.pk) and not again:
        return
    with tempfile.TemporaryFile() as archive:
        home.call("files", into=archive)
        with zipfile.ZipFile(archive) as files:
            for member in files.infolist():
                os.chmod(files.extract(member, copy_of(worktree)), member.external_attr >> 16 & 0o777)

    def require_wanted() -> None:
        home.lease.require_held()
        if home.lease.interrupt:
            raise Interrupted

    if passed:
        _run(passed.command, worktree, home.lease.job, require_wanted)
        ignore_what_was_installed(copy_of(worktree))
    mark.write_text(str(passed and passed.pk))


def note_strays(worktree: Worktree) -> None:
    """Tell the home if the copy has ignored files that its setup did not make, which a pass must not rest on."""
    if stray_files(copy_of(worktree), datetime.fromtimestamp(_ready_mark(worktree).stat().st_mtime, UTC)):
        Worktree.objects.filter(pk=worktree.pk).update(has_strays_elsewhere=True)


def tidy_up() -> None:
    """Tear down the copies of removed worktrees. Their folders stay for as long as the home's trash does."""
    ids = [int(each.name) for each in (settings.DATA_DIR / "worktrees").glob("[0-9]*")]
    with locked_if_free("tidy-copies") as is_ours:
        for worktree in Worktree.objects.filter(pk__in=ids).exclude(removed_at=None) if is_ours else []:
            if (mark := _ready_mark(worktree)).exists() and (command := Recipe.of(worktree.repository).teardown):
                mark.unlink()
                try:
                    _run(command, worktree, None, lambda: None)
                except Refused as cause:
                    logger.warning("%s", cause)
            is_old = worktree.removed_at and worktree.removed_at < timezone.now() - timedelta(days=TRASH_DAYS.get())
            if is_old and not only_copies(Path(copy_of(worktree)), str(clone_of(worktree))):
                shutil.rmtree(mark.parent)
                ask_git(clone_of(worktree), "worktree", "prune")
    caches.tidy_up()


def _ready_mark(worktree: Worktree) -> Path:
    return Path(copy_of(worktree)).with_name(".ready")


def _run(command: str, worktree: Worktree, job: Job | None, require_wanted: Callable[[], None]) -> None:
    folder, deadline = copy_of(worktree), time.monotonic() + (SETUP_TIMEOUT.get() or float("inf"))
    here = {"AGENTIC_WORKTREE": folder, "AGENTIC_REPOSITORY": clone_of(worktree)}
    env = in_worktree(inherited_environment() | worktree_environment(worktree) | here, is_setup=True)
    env["AGENTIC_ACTOR"] = Actor.AGENT
    asker = Asker(job, worktree.repository_id) if isinstance(job, Run | Process) else None
    sandbox = Sandbox(policy.for_work(worktree, worktree.task_id), Places({folder: worktree.branch}), asker)
    if sandbox.choice.kind == NONE and policy.needs_consent(worktree.task_id, worktree.repository_id) and not asker:
        raise Refused(_("%(host)s has no sandbox, so the teardown was not run there.") % {"host": settings.HOST_NAME})
    mark = job.process_mark if job else f"teardown-{worktree.pk}"
    started, output = sandbox.start(in_a_shell(command, ["-e"]), folder, env, mark), b""
    started.close_input()
    try:
        for piece in started.output():
            require_wanted()
            output = (output + piece)[-OUTPUT_SHOWN:]
            if time.monotonic() > deadline:
                break
        is_passed = started.exit_code == 0
    finally:
        started.end()
    if not is_passed:
        said = mask_for(folder, [], env).text(plain(output.decode(errors="replace")))
        facts = {"command": command, "host": settings.HOST_NAME, "output": said}
        raise Refused(_("“%(command)s” failed on %(host)s; mend that, or drain the host.\n\n%(output)s") % facts)
