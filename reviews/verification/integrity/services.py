"""Finds the changes to a task's tests and checks that wait for a person, and stores their acceptance."""

import contextlib
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from django.db import transaction
from django.utils.translation import gettext as _

from agents.worktrees.bases import Base
from agents.worktrees.commits import some_of
from agents.worktrees.models import Recipe, Worktree
from reviews.diffs.work import Work, worktrees_of
from reviews.verification.integrity.changes import CheckChange, Inspection, key_of
from reviews.verification.integrity.models import Acceptance
from reviews.verification.models import Step
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Outdated, Refused
from tasks.lib.git import commands_in_config
from tasks.lib.text import storable
from tasks.models import Task
from tasks.services.timeline import record

# In characters, for one file and for all that are shown together.
MOST_OF_ONE, MOST_OF_ALL = 20_000, 400_000
MOST_FILES_AT_A_GATE = 12
GIT_DRIVERS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$"


@dataclass
class Shown:
    """A change as a page or a gate shows it."""

    path: str
    reason: str
    patch: str
    added: int
    removed: int
    is_accepted: bool


@dataclass
class Review:
    """The changes in a task's work that land only once a person has accepted them."""

    task: Task
    changes: list[CheckChange]

    @cached_property
    def waiting(self) -> list[CheckChange]:
        accepted = _accepted_keys(self.task) if self.changes else set()
        return [each for each in self.changes if each.key not in accepted]

    @property
    def fingerprint(self) -> str:
        return key_of(*sorted(each.key for each in self.changes))[:12] if self.waiting else ""

    @property
    def shown(self) -> list[Shown]:
        most, waiting = min(MOST_OF_ONE, MOST_OF_ALL // max(len(self.changes), 1)), set(self.waiting)
        return [_shown(each, most, each not in waiting) for each in self.changes]

    @property
    def notice(self) -> str:
        """A sentence on what waits, else on what was accepted, else nothing."""
        if self.waiting:
            words = _("It changes its tests or checks (%(paths)s), so it lands only once a person accepts that.")
        else:
            words = _("You accepted changes to its tests or checks (%(paths)s).")
        paths = list(dict.fromkeys(each.path for each in self.waiting or self.changes))
        return words % {"paths": some_of(paths)} if paths else ""

    def require_accepted(self, fingerprint: str = "") -> None:
        """Refuse changes that wait, unless `fingerprint` is of those that a person was shown, who then accepts."""
        if not self.waiting:
            return
        if not fingerprint:
            advice = _("See those lines with “agentic task test-changes %(id)s”, or press Land.") % {"id": self.task.pk}
            raise Refused(f"{self.notice} {advice}")
        if fingerprint != self.fingerprint:
            raise Outdated(_("The changes to its tests are not those that were shown. Look at them, then try again."))
        accept(self.task, {each.key: each.path for each in self.waiting})


def review_of(task: Task, works: list[Work] | None = None) -> Review:
    """Return the changes to a task's tests and checks, as a landing would find them now."""
    changes = []
    for work in [Work.of(each) for each in worktrees_of(task)] if works is None else works:
        changes += _as_it_would_land(work).changes + objections_to(work.worktree, work.tree)
    return Review(task, changes)


def inspect(worktree: Worktree, base: str, tree: str) -> Inspection:
    """Compare two trees for the task's check commands. With no such command, nothing can be weakened."""
    task, repository = worktree.task, worktree.repository
    checks = list(task.checks.exclude(command="").values_list("command", "repository_id"))
    main = next((each.repository_id for each in worktrees_of(task)), None)
    own = [command for command, repository_id in checks if (repository_id or main) == repository.pk]
    if not checks:
        return Inspection(repository.path, base, tree, [])
    # Once their scripts have landed, git runs them outside the sandbox.
    drivers = commands_in_config(repository.path, GIT_DRIVERS).values()
    return Inspection(repository.path, base, tree, [*own, Recipe.of(repository).setup, *drivers])


def objections_to(worktree: Worktree, tree: str) -> list[CheckChange]:
    """List what the checks' last runs held against this very work, where a person can overrule that."""
    steps = Step.objects.without_guesses().filter(criterion__in=worktree.task.checks.all(), process__worktree=worktree)
    runs = steps.exclude(acceptable={}).filter(acceptable__work=tree).select_related("criterion")
    accepted = _accepted_keys(worktree.task)
    found = {
        each.acceptable["key"]: CheckChange(
            each.label, each.objection, each.acceptable["patch"], each.acceptable["key"]
        )
        for each in runs
        if each.acceptable["key"] in accepted or not steps.filter(criterion=each.criterion, pk__gt=each.pk).exists()
    }
    return list(found.values())


@transaction.atomic
def accept(task: Task, paths: dict[str, str]) -> None:
    """Store a person's acceptance of some changes. `paths` has each change's path by its key."""
    if provenance.current().actor != provenance.Actor.HUMAN:
        raise Forbidden(_("Only a person can accept changes to tests or checks."))
    rows = (Acceptance(task=task, key=key, path=path) for key, path in paths.items())
    Acceptance.objects.bulk_create(rows, ignore_conflicts=True)
    names = some_of(list(dict.fromkeys(paths.values())))
    record("test_changes_accepted", _("Accepted changes to its tests or checks: %(paths)s") % {"paths": names}, task.pk)


def for_a_gate(review: Review) -> dict[str, object]:
    """Return the part of a gate's detail that shows what waits. Approving the gate accepts just that."""
    if not review.waiting:
        return {}
    diffs = [vars(each) | {"patch": f"@@ {each.reason}\n{each.patch}"} for each in review.shown if not each.is_accepted]
    notice = _("It changes its tests or checks, as shown. Saying yes accepts those lines.")
    return {"notice": notice, "diffs": diffs, "accepts": {each.key: each.path for each in review.waiting}}


def lines_run_by(command: str, worktree: Worktree) -> dict[str, object]:
    """Return the part of a gate's detail that shows the work's changes, those that define `command` first."""
    work = Work.of(worktree)
    found = Inspection(work.store, work.fork_point(), work.tree, [command])
    first = [*(each.edit for each in found.changes if each.edit), *found.additions]
    edits = list(dict.fromkeys([*first, *found.edits]))
    changes = (CheckChange(storable(each.new.path), "", storable(found.patch_of(each)), "") for each in edits)
    diffs = [vars(_shown(each, MOST_OF_ONE // 4, False)) for each in islice(changes, MOST_FILES_AT_A_GATE)]
    return {"diffs": diffs, "more_files": len(edits) - len(diffs)}


def _accepted_keys(task: Task) -> set[str]:
    return set(Acceptance.objects.filter(task=task).values_list("key", flat=True))


def _as_it_would_land(work: Work) -> Inspection:
    with contextlib.suppress(Refused):
        tree, conflicts = work.merged_with(tip := Base.of(work.worktree).tip)
        if not conflicts:
            return inspect(work.worktree, tip, tree)
    return inspect(work.worktree, work.fork_point(), work.tree)


def _shown(change: CheckChange, most: int, is_accepted: bool) -> Shown:
    patch, lines = change.patch, change.patch.split("\n")
    if len(patch) > most:
        patch = patch[:most].rpartition("\n")[0]
        patch += "\n@@ " + _("%(count)s more lines are in the diff.") % {"count": len(lines) - patch.count("\n") - 1}
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    return Shown(change.path, change.reason, patch, added, removed, is_accepted)
