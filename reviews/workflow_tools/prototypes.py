"""Gathers a plan's prototypes, to show them side by side."""

import contextlib
import re
from dataclasses import dataclass, field

from agents.plans.models import Plan
from agents.runs.usage.totals import Usage, total
from agents.workflows.models import Enrollment
from reviews.diffs.comparisons import FileChange, compare
from reviews.verification.staleness import expire_stale
from tasks.lib.errors import Refused
from tasks.lib.text import clip
from tasks.models import Check, Task

HEADING = re.compile(
    r"^diff --git .*\n(?:(?!diff )[a-z].*\n)*--- (?:a/)?(?P<old>.*)\n\+\+\+ (?:/dev/null|(?:b/)?(?P<name>.*))",
    re.MULTILINE,
)
PATCH_SHOWN = 20_000


@dataclass
class Prototype:
    task: Task
    is_picked: bool
    checks: list[Check]
    usage: Usage
    enrollment: Enrollment | None
    files: list[FileChange] = field(default_factory=list)
    patch: str = ""

    @property
    def short_patch(self) -> str:
        """The patch, with one line for each file's heading."""
        return HEADING.sub(lambda found: found["name"] or found["old"], self.patch)

    @property
    def added(self) -> int:
        return sum(each.added or 0 for each in self.files)

    @property
    def removed(self) -> int:
        return sum(each.removed or 0 for each in self.files)


def prototypes_of(plan: Plan) -> list[Prototype]:
    found = []
    for task in plan.tasks.order_by("pk"):
        expire_stale(task)
        task.refresh_from_db()
        enrollment = Enrollment.objects.with_spent_budget().filter(task=task).first()
        found.append(
            one := Prototype(
                task, plan.picked_id == task.pk, list(task.checks.all()), total(task.runs.all()), enrollment
            )
        )
        landing = task.landings.filter(kind="land", parts__is_landed=True).first() if task.resolution else None
        with contextlib.suppress(Refused):  # Its own page says what is wrong with its worktree.
            comparisons = compare(task, f"landing:{landing.pk}" if landing else "base")
            one.files = [file for each in comparisons for file in each.files]
            one.patch = clip("\n".join(each.patch() for each in comparisons), PATCH_SHOWN)
    return found
