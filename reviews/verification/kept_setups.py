"""Keeps what a setup has made of a base, so that later scratch worktrees start with it in place of running it.

Only a setup on landed files is kept, and each use gets a copy. So nothing that a task's code wrote reaches another's.
"""

import contextlib
import json
import os
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from agents.confinement.policy import for_process
from agents.options import WORKTREE_ROOT
from agents.processes.models import Process
from agents.sandbox.choice import BUBBLEWRAP, SRT
from agents.toolchains import caches
from agents.toolchains.caches import WASTE, copy_folder, delete_folder, throw_away
from agents.worktrees.setup_state import ignored_files
from reviews.verification.environment import environment_of
from reviews.verification.faults import Judge
from reviews.verification.models import Step
from reviews.verification.scratch import Scratch
from reviews.verification.setup_reads import Listing, forget_reads, reads_in
from tasks.lib.background import enqueue_long
from tasks.lib.locks import locked

# A setup may fetch what no lockfile pins.
KEPT_SECONDS = 24 * 3600
ORIGINAL, SPARE, NOTE = "original", "spare", "note.json"


@dataclass
class Note:
    """What a kept setup was made from. `files` is the `Listing.digest` of what it `read`."""

    environment: str
    read: list[str]
    files: str
    port: str
    made: list[str]


def open_and_set_up(scratch: Scratch, judge: Judge, tree: str, landed: str) -> None:
    """Check out `tree` on the judge's base, with its setup done. `landed` is the base branch's real commit."""
    if _may_be_kept(scratch):
        store = scratch.repository.path
        base, work = Listing(store, landed), Listing(store, tree)
        if not base.has_submodules and not work.has_submodules and not work.lacks_any_of(base):
            scratch.take_a_slot()
            if KeptSetup(scratch).open(judge.base, tree, work, landed, base):
                return
    scratch.open(judge.base, tree)
    judge.require_setup(scratch)


class KeptSetup:
    """The setup that is kept for one slot. Installed programs hold their own paths, so it suits no other."""

    def __init__(self, scratch: Scratch) -> None:
        assert scratch.worktree
        self.scratch, self.folder = scratch, _root() / scratch.slot
        self.environment = environment_of(scratch.worktree)

    def open(self, commit: str, tree: str, work: Listing, landed: str, base: Listing) -> bool:
        """Open the scratch worktree with the kept setup, which is renewed if need be. False if none suits the work."""
        scratch, note = self.scratch, self._note()
        if note and note.environment == self.environment and note.files == work.digest(note.read):
            scratch.open(commit, tree)
            if self._put_in_place(note):
                return True
        elif base.digest(read := note.read if note else []) == work.digest(read):
            scratch.open(landed)
            if (note := self._renew(base)) and note.files == work.digest(note.read):
                scratch.switch_to(commit, tree)
                return True
        scratch.remove()
        return False

    def _note(self) -> Note | None:
        with contextlib.suppress(OSError, ValueError):
            if not _is_old(self.folder):
                return Note(**json.loads((self.folder / NOTE).read_bytes()))
        return None

    def _renew(self, base: Listing) -> Note | None:
        """Run the setup on the base, and keep what it has made. A failure is found again, and judged, on the work."""
        scratch = self.scratch
        if not forget_reads(scratch.path, base):
            return None
        read: list[str] = []
        step = scratch.set_up(at_end=lambda: read.extend(reads_in(scratch.path, base)))  # Before git lists folders.
        if not step or step.process.error:
            Step.objects.filter(pk=step.pk if step else 0).update(is_on_base=True)
            return None
        made = [name.rstrip("/") for name in ignored_files(scratch.path)]
        note = Note(self.environment, read, base.digest(read), scratch.env["AGENTIC_PORT"], made)
        with locked(f"kept-{scratch.slot}"), contextlib.suppress(OSError):  # With a full disk, nothing is kept.
            throw_away(self.folder)
            (original := self.folder / ORIGINAL).mkdir(parents=True)
            if all(copy_folder(source, original / str(place)) for place, source in enumerate(self._paths(note))):
                (self.folder / NOTE).write_text(json.dumps(asdict(note)))
        enqueue_long(make_spare, scratch.slot)
        return note

    def _put_in_place(self, note: Note) -> bool:
        spare = self.folder / SPARE
        with locked(f"kept-{self.scratch.slot}"):
            if not spare.exists() and not copy_folder(self.folder / ORIGINAL, spare):
                return False
            taken = spare.rename(_root() / f"{WASTE}{uuid4().hex}")  # Whole, so that a crash leaves no half of it.
            try:
                for place, path in enumerate(self._paths(note)):
                    if place and path.resolve() != Path(self.scratch.path).resolve() / note.made[place - 1]:
                        return False  # A link in the work would lead it elsewhere.
                    if os.path.lexists(path):
                        delete_folder(path)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (taken / str(place)).rename(path)
            except OSError:
                return False
        self.scratch.env["AGENTIC_PORT"], self.scratch.is_set_up = note.port, True
        enqueue_long(make_spare, self.scratch.slot)
        return True

    def _paths(self, note: Note) -> list[Path]:
        return [self.scratch.cache.path, *(Path(self.scratch.path, name) for name in note.made)]


def make_spare(slot: str) -> None:
    """Copy a kept setup, so that the next scratch worktree need only rename the copy."""
    with locked(f"kept-{slot}"):
        if (folder := _root() / slot).joinpath(NOTE).exists() and not (folder / SPARE).exists():
            copy_folder(folder / ORIGINAL, folder / SPARE)
    caches.tidy_up()  # The last scratch worktree's copy of the caches, as after a setup.


def tidy_up() -> None:
    """Delete the kept setups that are too old to be used, and what has been replaced."""
    for folder in list(_root().glob("*")):
        with locked(f"kept-{'waste' if folder.name.startswith(WASTE) else folder.name}"):
            if _is_old(folder) and time.time() - os.lstat(folder).st_ctime > 60:
                delete_folder(folder)


def _may_be_kept(scratch: Scratch) -> bool:
    """Return whether all that the setup makes is in its folder and its caches, which only a sandbox ensures."""
    recipe, worktree = scratch.recipe, scratch.worktree
    if not recipe.setup or recipe.teardown or not worktree:
        return False
    draft = Process(kind=Process.Kind.SCRATCH_SETUP, command=recipe.setup, worktree=worktree, task_id=worktree.task_id)
    return for_process(draft).kind in (BUBBLEWRAP, SRT)


def _is_old(folder: Path) -> bool:
    note = folder / NOTE
    return folder.name.startswith(WASTE) or not note.exists() or time.time() - note.stat().st_mtime > KEPT_SECONDS


def _root() -> Path:
    return WORKTREE_ROOT.get() / ".setups"
