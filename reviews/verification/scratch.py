"""Scratch worktrees: throw-away copies of a commit that are set up as a clean clone would be, to run checks in."""

import contextlib
import itertools
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from django.utils.translation import gettext as _

from agents.options import SETUP_TIMEOUT, WORKTREE_ROOT
from agents.processes.models import Process
from agents.toolchains.caches import Cache, delete_folder
from agents.worktrees import checkout
from agents.worktrees.checkpoints import content
from agents.worktrees.checkpoints.store import hand_over
from agents.worktrees.commits import tree_of
from agents.worktrees.models import Recipe, Worktree
from agents.worktrees.recipes import PORTS, copy_ignored_files, free_port
from agents.worktrees.scratch_checkout import check_out_scratch
from agents.worktrees.setup_state import ignore_what_was_installed
from agents.worktrees.submodules.checkout import check_out_links
from reviews.verification.integrity.counts import counting
from reviews.verification.models import Step, SteppedJob
from reviews.verification.steps import Steps
from tasks.lib.errors import Refused
from tasks.lib.git import git
from tasks.lib.locks import locked
from tasks.models import Repository

# A slot is taken by a link of this name to the job, so a crash leaves it taken until the job has cleaned it.
CLAIM = ".taken"
JOBS = ("verification", "landing", "trial", "preparation")


class Scratch:
    """A throw-away worktree. `worktree` is the task's, if any. With `is_base` it holds the base, for comparison."""

    def __init__(
        self, steps: Steps, recipe: Recipe, worktree: Worktree | None = None, is_base: bool = False, sandbox: str = ""
    ) -> None:
        self.steps, self.recipe, self.worktree, self.is_base, self.sandbox = steps, recipe, worktree, is_base, sandbox
        self.repository = recipe.repository
        port = _port_of(steps.job, is_base)
        self.env = {"AGENTIC_REPOSITORY": self.repository.path, "AGENTIC_PORT": str(port)}
        self._place(_folder_of(steps.job) / f"{self.repository.pk}-{'base' if is_base else 'work'}")
        self.slot, self.is_set_up, self._files = "", False, ""

    def take_a_slot(self) -> None:
        """Before it is opened, move it to the first free one of the repository's folders that keep their paths."""
        (slots := _slots()).mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            self.slot = f"{self.repository.pk}-{number}"
            with contextlib.suppress(FileExistsError):
                (slots / f"{self.slot}{CLAIM}").symlink_to(_folder_of(self.steps.job).name)
                self._place(slots / self.slot)
                return

    def open(self, commit: str, tree: str = "") -> None:
        """Check out `commit`, or its HEAD with the files of `tree`, and copy in the ignored files that it needs."""
        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        hand_over(self.repository.path, *filter(None, [commit, tree]))
        with locked(f"repository-{self.repository.pk}"):
            check_out_scratch(self.repository.path, self.path, commit)
        if tree:
            git(self.path, "read-tree", "-u", "--reset", tree)
        self._fill_submodules(tree or commit)
        copy_ignored_files(Worktree(repository=self.repository, path=self.path), self.recipe)

    def switch_to(self, commit: str, tree: str) -> None:
        """Give an open one the HEAD and files that `open` would, and leave its ignored files."""
        hand_over(self.repository.path, tree)
        self.reset(commit)
        git(self.path, "read-tree", "-u", "--reset", tree)

    def remove(self) -> None:
        _remove(Path(self.path).parent)
        self.is_set_up = False

    def set_up(self, command: str = "", label: str = "", at_end: Callable[[], object] | None = None) -> Step | None:
        """Run the repository's setup, or `command`, and call `at_end` if it passes. None if there is nothing to run."""
        if not (command := command or self.recipe.setup):
            return None
        self.is_set_up = True
        label = label or (_("Set up the base") if self.is_base else _("Set up the scratch worktree"))
        step = self.run(Step(label=label), Process.Kind.SCRATCH_SETUP, command, time_limit=SETUP_TIMEOUT.get())
        if not step.process.error:
            if at_end:
                at_end()
            ignore_what_was_installed(self.path)
        return step

    def reset(self, commit: str) -> None:
        """Make its files those of `commit`, so that no check sees what a setup, a hook or another check changed."""
        hand_over(self.path, commit)
        git(self.path, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.path, "clean", "--quiet", "--force", "-d")
        self._fill_submodules(commit)

    def check(self, step: Step, command: str, commit: str) -> Step:
        """Run a check on `commit`. If it changes a tracked file, the step's `tree_after` says so."""
        self.reset(commit)
        # Not the commit's own tree: git may count a file as changed at once, by its line ends.
        step.tree, self._files = tree_of(self.path, commit), content.working_tree(self.path)
        draft = Process(kind=Process.Kind.CHECK, command=command, cwd=self.path, sandbox=self.sandbox)
        draft.worktree, draft.task_id = self.worktree, self.worktree.task_id if self.worktree else None
        with counting(step, draft, self.repository.path) as asking:
            self.run(step, Process.Kind.CHECK, command, asking.env, arguments=asking.arguments)
        if not step.process.error and self.changed_by(after := content.working_tree(self.path)):
            step.tree_after = after
            step.save()
        return step

    def changed_by(self, tree_after: str) -> list[str]:
        """List the tracked files that a check changed."""
        changes = content.changes_between(self.path, self._files, tree_after)
        return [path for path, status in changes.items() if status != "A"]

    def run(self, step: Step, kind: str, command: str, env: dict[str, str] | None = None, **fields: object) -> Step:
        step.is_on_base |= self.is_base
        fields |= {"cwd": self.path, "env": self.env | (env or {}), "sandbox": self.sandbox}
        return self.steps.run_step(step, kind, command, self.worktree, **fields)

    @contextlib.contextmanager
    def torn_down(self) -> Iterator[None]:
        """Run the teardown after the block, unless the job was stopped or cut off."""
        try:
            yield
        except Refused:
            self._tear_down()
            raise
        self._tear_down()

    def _place(self, folder: Path) -> None:
        self.path = self.env["AGENTIC_WORKTREE"] = str(_path_in(folder, self.repository))
        self.cache = Cache.of(self.repository.path, self.path)

    def _tear_down(self) -> None:
        if self.is_set_up and self.recipe.teardown:
            self.run(
                Step(label=_("Tear down the scratch worktree")), Process.Kind.SCRATCH_TEARDOWN, self.recipe.teardown
            )

    def _fill_submodules(self, tree: str) -> None:
        check_out_links(self.path, tree, [*([self.worktree.path] if self.worktree else []), self.repository.path])


@contextlib.contextmanager
def without_scratches(steps: Steps) -> Iterator[None]:
    """Remove a job's scratch worktrees before the block, where a crash left any, and after it."""
    remove_scratches(steps.job)
    try:
        yield
    finally:
        steps.stop_processes()
        remove_scratches(steps.job)


def remove_scratches(job: SteppedJob) -> None:
    for folder in list(_folder_of(job).glob("*")):
        _remove(folder)
    shutil.rmtree(_folder_of(job), ignore_errors=True)
    for claim in list(_slots().glob(f"*{CLAIM}")):
        with contextlib.suppress(FileNotFoundError):  # Another job has just freed its own.
            if claim.readlink().name == _folder_of(job).name:
                _remove(claim.with_suffix(""))
                claim.unlink()


def _remove(folder: Path) -> None:
    """Remove the scratch worktree in a folder whose name starts with its repository's id."""
    if folder.exists() and (repository := Repository.with_removed.filter(pk=folder.name.partition("-")[0]).first()):
        delete_folder(path := _path_in(folder, repository))
        checkout.remove(repository.path, str(path))
        Cache.of(repository.path, str(path)).discard()
        delete_folder(folder)


def _port_of(job: SteppedJob, is_base: bool) -> int:
    """Choose ports by the job, since nothing listens on them yet when the job beside it chooses."""
    place = (job.pk * len(JOBS) + JOBS.index(job._meta.model_name or "")) * 2 + is_base
    return free_port(after=PORTS[-1 - place % (len(PORTS) // 2)] - 1)


def _path_in(folder: Path, repository: Repository) -> Path:
    """Return a scratch worktree's path. It ends in the checkout's name, which some tools take for the project's."""
    return folder / Path(repository.path).name


def _slots() -> Path:
    return WORKTREE_ROOT.get() / "_checks" / "slots"


def _folder_of(job: SteppedJob) -> Path:
    """Return the folder of a job's scratch worktrees. No name starts with a dot, as some programs skip those."""
    return WORKTREE_ROOT.get() / "_checks" / f"{job._meta.model_name}-{job.pk}"
