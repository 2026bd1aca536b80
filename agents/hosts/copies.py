"""A worktree's copy on another host. What changes in it goes home every few seconds."""

import contextlib
import os
import tempfile
from pathlib import Path

from django.conf import settings

from agents.hosts import bundles, clones
from agents.hosts.home_client import HomeClient
from agents.job_queue.lease import Lease
from agents.job_queue.models import Superseded
from agents.runs.models import Run
from agents.worktrees import folders
from agents.worktrees.checkpoints import content, edits
from agents.worktrees.checkpoints.services import folder_lock
from agents.worktrees.checkpoints.store import agreed_ref, hand_over
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git, resolve_commit
from tasks.lib.locks import locked

SEND_SECONDS = 5
# How many fields come before the path in a line of `git status --porcelain=v2`.
FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Copy:
    def __init__(self, worktree: Worktree, lease: Lease) -> None:
        self.worktree, self.lease, self.home = worktree, lease, HomeClient(lease)
        self.store, self.path = clones.clone_of(worktree), clones.copy_of(worktree)
        self._agreed = agreed_ref(worktree.pk)
        self._agreed_position = Path(self.path).with_name(".position")
        self._seen: object = None

    def send_leftovers(self, is_wanted: bool) -> None:
        """Send changes that an earlier job could not. Unless they are wanted, the home keeps them as a checkpoint."""
        if os.path.isdir(self.path) and resolve_commit(self.store, self._agreed):
            self.send(how="merge" if self._has_another_writer() else "unless-changed" if is_wanted else "keep")

    def open(self) -> bool:
        """Make the copy equal to the worktree, and set it up. Return False if an agent at work keeps it different."""
        clones.clone(self.worktree)
        clones.ignore_as_the_home_does(self.worktree, self.home)
        with folder_lock(self.path), tempfile.NamedTemporaryFile() as bundle:
            agreed = resolve_commit(self.store, self._agreed)
            known = [*bundles.tips(self.store), *filter(None, [agreed])]
            facts = self.home.call("fetch", into=bundle, known=" ".join(known))
            bundles.read(self.store, bundle.name, into_repository=True)
            if agreed and self._has_another_writer():
                return content.content_of(self.store, agreed) == content.content_of(self.store, facts["checkpoint"])
            self._become(**facts)
        with locked(f"copy-{self.worktree.pk}"):
            clones.set_up(self.stand_in(), self.home)
        return True

    def make_ready_for_a_check(self) -> None:
        """Report its stray files, and have the setup build again what may be out of date."""
        clones.note_strays(self.worktree)
        if self.worktree.needs_clean_copy and not self._has_another_writer():
            with locked(f"copy-{self.worktree.pk}"):
                clones.set_up(self.stand_in(), self.home, again=True)

    def keep_sending(self) -> None:
        self.lease.repeat(self._send_if_changed, SEND_SECONDS)

    def send(self, how: str = "merge", once: bool = False) -> None:
        with folder_lock(self.path), tempfile.NamedTemporaryFile() as bundle:
            agreed = resolve_commit(self.store, self._agreed)
            present = content.capture(self.path, agreed, with_big_files=True).commit
            is_same = content.content_of(self.store, present) == content.content_of(self.store, agreed)
            on, tip = position = self._position()
            if is_same and self._agreed_position.exists() and self._agreed_position.read_text() == repr(position):
                return
            bundles.write(self.store, bundle.name, [present, tip], [agreed])
            self.home.call("receive", bundle.name, once=once, how=how, agreed=agreed, theirs=present, on=on, tip=tip)
            self._agree_on(present, position)

    def moved(self, path: str) -> str:
        return self.path + path.removeprefix(self.worktree.path)

    def stand_in(self) -> Worktree:
        """Return the worktree as a job here should see it, with the copy's paths. It must never be saved."""
        worktree = Worktree.objects.select_related("repository").get(pk=self.worktree.pk)
        worktree.path, worktree.repository.path = self.path, self.store
        return worktree

    def _become(self, checkpoint: str, on: str, branches: dict[str, str], identity: dict[str, str]) -> None:
        """Give the copy the checkpoint's content. `on` is the branch that the worktree has checked out, if any."""
        head = content.head_of(self.store, checkpoint)
        with locked(f"repository-{self.worktree.repository_id}"):
            for name, value in identity.items():
                git(self.store, "config", "--", name, value)
            if not os.path.isdir(self.path):
                git(self.store, "worktree", "add", "--quiet", "--force", "--force", "--detach", self.path, head)
        present = content.capture(self.path, checkpoint, with_big_files=True).commit
        if content.content_of(self.store, present) != content.content_of(self.store, checkpoint):
            edits.apply(self.path, checkpoint, present)
        git(self.path, "update-ref", "--no-deref", "HEAD", head)
        for name, commit in branches.items():
            # A base may be the branch of another copy here, which is ahead of the home.
            if name == on or not folders.checked_out_at(self.store, name):
                ask_git(self.store, "update-ref", f"refs/heads/{name}", commit)
        if on:
            git(self.path, "symbolic-ref", "HEAD", f"refs/heads/{on}")
        self._agree_on(checkpoint, self._position())

    def _position(self) -> tuple[str, str]:
        """Return the branch that is checked out, and the commit of the worktree's own branch."""
        on = git(self.path, "branch", "--show-current")
        return on, resolve_commit(self.store, f"refs/heads/{self.worktree.branch}")

    def _agree_on(self, checkpoint: str, position: tuple[str, str]) -> None:
        hand_over(self.store, checkpoint)  # The clone is Agentic's own.
        git(self.store, "update-ref", self._agreed, checkpoint)
        self._agreed_position.write_text(repr(position))

    def _has_another_writer(self) -> bool:
        """Return whether another run writes in this copy, as when an agent has asked for verification."""
        runs = Run.objects.running().writing().filter(session__worktree=self.worktree, host=settings.HOST_NAME)
        return runs.exclude(pk=self.lease.job.pk if isinstance(self.lease.job, Run) else 0).exists()

    def _send_if_changed(self) -> None:
        with contextlib.suppress(Refused, Superseded):  # The job's last sending says what is wrong.
            if (seen := _glance_at(self.path)) != self._seen:
                self.send(once=True)
                self._seen = seen


def _glance_at(folder: str) -> object:
    """Return a value that changes with the folder's content, for one call of git."""
    status = git(folder, "status", "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=all")
    times = []
    for line in status.split("\0"):
        if fields := FIELDS_BEFORE_PATH.get(line[:1]):
            with contextlib.suppress(OSError):
                times.append(Path(folder, line.split(" ", fields)[-1]).lstat().st_ctime_ns)
    return status, times
