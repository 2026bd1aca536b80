"""A worktree's copy on another host. What changes in it goes home every few seconds."""

import contextlib
import os
import tempfile
from pathlib import Path

from django.conf import settings

from agents.hosts import bundles, preparing
from agents.hosts.line import Line
from agents.models import Process, Run, Worktree
from agents.models.job import Superseded
from agents.processes.lease import Lease
from agents.worktrees import snapshots
from agents.worktrees.checkpoints import folder_lock
from tasks.errors import Refused
from tasks.git import ask_git, git, resolve_commit
from tasks.locks import locked

SEND_SECONDS = 5
# How many fields come before the path in a line of `git status --porcelain=v2`.
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Copy:
    def __init__(self, worktree: Worktree, lease: Lease) -> None:
        self.worktree, self.lease, self.home = worktree, lease, Line(lease)
        self.store, self.path = preparing.clone_of(worktree), preparing.copy_of(worktree)
        # The last content that both sides had.
        self._agreed = f"refs/agentic/agreed/{worktree.pk}"
        self._seen: object = None

    def send_leftovers(self, is_wanted: bool) -> None:
        """Changes that an earlier job could not send. Unless they are wanted, the home keeps them as a checkpoint."""
        if os.path.isdir(self.path) and resolve_commit(self.store, self._agreed):
            self.send(how="merge" if self._is_shared() else "unless-changed" if is_wanted else "keep")

    def open(self) -> None:
        """Make it the same as the worktree, and set it up."""
        preparing.clone(self.worktree)
        with folder_lock(self.path), tempfile.NamedTemporaryFile() as bundle:
            known = [*bundles.tips(self.store), *filter(None, [resolve_commit(self.store, self._agreed)])]
            facts = self.home.call("fetch", into=bundle, known=" ".join(known))
            bundles.read(self.store, bundle.name)
            self._become(facts["checkpoint"], facts["base"])
        with locked(f"repository-{self.worktree.repository_id}"):
            for name, value in facts["identity"].items():
                git(self.store, "config", "--", name, value)
        with locked(f"copy-{self.worktree.pk}"):
            preparing.set_up(self.worktree, self.home)

    def keep_sending(self) -> None:
        self.lease.repeat(self._send_if_changed, SEND_SECONDS)

    def send(self, how: str = "merge", once: bool = False) -> None:
        with folder_lock(self.path), tempfile.NamedTemporaryFile() as bundle:
            agreed = resolve_commit(self.store, self._agreed)
            present = snapshots.capture(self.path, agreed)
            if bundles.content_of(self.store, present) == bundles.content_of(self.store, agreed):
                return
            git(self.store, "update-ref", sending := f"refs/agentic/sending/{self.worktree.pk}", present)
            bundles.write(self.store, bundle.name, sending, [], [agreed])
            self.home.call("receive", send=bundle.name, once=once, agreed=agreed, checkpoint=present, how=how)
            git(self.store, "update-ref", self._agreed, present)

    def moved(self, path: str) -> str:
        return self.path + path.removeprefix(self.worktree.path)

    def stand_in(self) -> Worktree:
        """The worktree as a job here should see it. It must never be saved."""
        worktree = Worktree.objects.select_related("repository").get(pk=self.worktree.pk)
        worktree.path, worktree.repository.path = self.path, self.store
        return worktree

    def _become(self, checkpoint: str, base: str) -> None:
        head, branch = snapshots.head_of(self.store, checkpoint), f"refs/heads/{self.worktree.branch}"
        if not os.path.isdir(self.path):
            with locked(f"repository-{self.worktree.repository_id}"):
                git(self.store, "worktree", "add", "--quiet", "--force", "--force", "--detach", self.path, head)
        present = snapshots.capture(self.path, checkpoint)
        is_same = bundles.content_of(self.store, present) == bundles.content_of(self.store, checkpoint)
        agreed = resolve_commit(self.store, self._agreed)
        # With nothing new from the home, a job that is at work here keeps what it has done since.
        if (
            agreed
            and self._is_shared()
            and bundles.content_of(self.store, agreed) == bundles.content_of(self.store, checkpoint)
        ):
            return
        if not is_same:
            snapshots.apply(self.path, checkpoint, present)
        git(self.store, "update-ref", branch, head)
        git(self.path, "symbolic-ref", "HEAD", branch)
        if base and self.worktree.base != self.worktree.branch:
            ask_git(self.store, "update-ref", f"refs/heads/{self.worktree.base}", base)
        git(self.store, "update-ref", self._agreed, checkpoint)

    def _is_shared(self) -> bool:
        """Another job is at work in it, as when an agent has asked for verification."""
        here = {"host": settings.HOST_NAME}
        runs = Run.objects.running().filter(session__worktree=self.worktree, **here)
        checks = Process.objects.running().filter(worktree=self.worktree, **here)
        return runs.count() + checks.count() > 1

    def _send_if_changed(self) -> None:
        with contextlib.suppress(Refused, Superseded):  # The job's last sending says what is wrong.
            if (seen := _glance_at(self.path)) != self._seen:
                self.send(once=True)
                self._seen = seen


def _glance_at(folder: str) -> object:
    """It differs when the content does, and costs a tenth of a checkpoint."""
    lines = git(folder, "status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=all").split(
        "\0"
    )
    paths = [
        Path(folder, line.split(" ", FIELDS_BEFORE_PATH[line[0]])[-1])
        for line in lines
        if line[:1] in FIELDS_BEFORE_PATH
    ]
    times = []
    for path in paths:
        with contextlib.suppress(OSError):
            times.append(path.lstat().st_ctime_ns)
    return lines, times
