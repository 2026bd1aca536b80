"""A fork and its join. A branch that writes works in a copy of the worktree, which is merged back at the join."""

from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify
from django.utils.translation import gettext as _

from agents.processes.models import Process
from agents.runs.models import Run
from agents.workflows import moves
from agents.workflows.definition import FAIL, FAILED, JOIN, PASSED
from agents.workflows.models import Visit
from agents.workflows.steps.base import StepKind
from agents.worktrees import sides
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused


class ParallelStep(StepKind):
    def begin(self) -> None:
        if ends := self._ends():
            self._go_on(ends)
            return
        writing = [each for each in self.step.branches if self.visit.enrollment.definition.writes_from(each)]
        folders: dict[str, Worktree] = {}
        if writing and self.worktree:
            if self.worktree.is_untrusted:
                raise Refused(_("Its branches write, and %(name)s is only for reading.") % {"name": self.worktree})
            if not self.is_folder_ready():
                return
            if "fork" not in self.visit.state:
                moves.change(self.visit, state=self.visit.state | {"fork": sides.fork_point(self.worktree)})
            for place, name in enumerate(writing, 1):
                label = f"fork{self.visit.pk}.{place}.{slugify(name)}"
                folders[name] = sides.side_worktree(self.worktree, self.visit.state["fork"], label)
        with transaction.atomic():
            moves.begin(self.visit)
            for name in self.step.branches:
                worktree = folders.get(name, self.visit.worktree)
                moves.enter(self.visit.enrollment, name, parent=self.visit, branch=name, worktree=worktree)

    def look(self) -> moves.Ending | None:
        self.pause = None
        ends = self._ends()
        passed = [each for each in ends if each.target == JOIN]
        if passed and self.step.join == "first":
            passed = [min(passed, key=lambda each: each.ended_at or timezone.now())]
            for each in [each for each in ends if not each.ended_at]:
                moves.cancel(each, _("“%(branch)s” passed first.") % {"branch": passed[0].branch})
        elif any(not each.ended_at for each in ends):
            return None
        below = self._descendants()
        worktrees = Worktree.objects.filter(visits__in=below).exclude(pk=self.visit.worktree_id or 0).distinct()
        if self._is_winding_down(below, list(worktrees)):
            self.pause = 1
            return None
        has_passed = len(passed) == (1 if self.step.join == "first" else len(ends))
        report = "\n\n".join(
            f"{each.branch}: {each.outcome or each.status}\n{each.output[-3000:]}".strip() for each in ends
        )
        ending = moves.Ending(PASSED if has_passed else FAILED, report)
        # Where a failure parks it, the branches stay as they are, for the person to see and to resume.
        if self.visit.parent_id or moves.target_of(self.visit, ending.outcome) != FAIL:
            self._join({each.branch: each.worktree for each in passed if each.worktree and each.worktree in worktrees})
            for worktree in worktrees.active():
                sides.remove(worktree)
        return ending

    @transaction.atomic
    def _go_on(self, ends: list[Visit]) -> None:
        """Resume a fork. Only the branches that failed or were stopped run again, from the step where they ended."""
        moves.begin(self.visit)
        if self.step.join == "all" or not any(each.target == JOIN for each in ends):
            for each in [each for each in ends if each.target == FAIL or each.status == Visit.Status.CANCELLED]:
                moves.enter_again(each)

    def _join(self, branches: dict[str, Worktree]) -> None:
        if not branches or not self.worktree or self.visit.state.get("is_joined"):
            return
        if "joined" not in self.visit.state:  # Kept, so that a join that was cut off writes the same files again.
            joined = sides.combine(self.worktree, branches, self.visit.state["fork"])
            moves.change(self.visit, state=self.visit.state | {"joined": joined})
        sides.bring_in(self.worktree, self.visit.state["joined"])
        moves.change(self.visit, state=self.visit.state | {"is_joined": True})

    def _is_winding_down(self, below: list[int], worktrees: list[Worktree]) -> bool:
        processes = Process.objects.active().finite()
        return (
            Run.objects.active().filter(visit__in=below).exists()
            or processes.filter(visit__in=below).exists()
            or processes.filter(worktree__in=[each for each in worktrees if not each.removed_at]).exists()
            or bool(worktrees and not self.is_folder_ready())
        )

    def _ends(self) -> list[Visit]:
        """Return each branch's latest visit."""
        return list({each.branch: each for each in self.visit.children.select_related("worktree")}.values())

    def _descendants(self) -> list[int]:
        found = {self.visit.pk}
        for pk, parent_id in self.visit.enrollment.visits.filter(pk__gt=self.visit.pk).values_list("pk", "parent"):
            found |= {pk} if parent_id in found else set()
        return list(found - {self.visit.pk})
