"""Decides whether a check that exited with 0 has passed: by its counts, and with the base's copies of the tests."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from django.utils.translation import gettext as _

from agents.worktrees.commits import some_of, throwaway_commit, tree_of
from reviews.verification import outputs, runner
from reviews.verification.faults import Judge
from reviews.verification.integrity.changes import Inspection, key_of
from reviews.verification.integrity.command_tracer import CommandTrace
from reviews.verification.integrity.counts import OUTPUT, REPORT, Counts, counts_of
from reviews.verification.integrity.edits import going_back, going_forward, tree_with
from reviews.verification.integrity.models import Acceptance
from reviews.verification.models import Step
from reviews.verification.scratch import Scratch
from tasks.models import Check

COUNTS, COPIES = "counts", "copies"


class Audit:
    """Audits the passes of one repository's checks. `work` is the task's tree, to which an acceptance is bound.

    The changes that a person must accept are taken as accepted, since nothing lands until they are.
    """

    def __init__(
        self, judge: Judge, inspection: Inspection, work: str, scratch: Callable[[], Scratch], hooked: str = ""
    ) -> None:
        """Find the edits to leave out. `hooked` is the tree that the commit's hooks have made of the compared one."""
        self.judge, self.inspection, self.work, self.scratch = judge, inspection, work, scratch
        self.store, self.tree = inspection.store, hooked or inspection.work
        self.undone = inspection.undone()
        if self.tree != inspection.work:
            shown = {each.path for each in inspection.changes}
            final = Inspection(self.store, inspection.base, self.tree, inspection.commands)
            self.undone = final.undone([each for each in final.changes if each.path not in shown])

    def check(self, step: Step, check: Check) -> None:
        """Give a step that seems to have passed an `objection`, if there is one."""
        if step.error or step.tree_after:
            return
        trace = CommandTrace(self.inspection.before.files, [check.command])
        is_counted = any(step.counts.values()) or trace.counts_tests
        needs_copies = bool(self.undone) and not trace.only_lints
        if is_counted:  # A new test may be skipped here. The run without it must skip no more than the base.
            self._compare_counts(step, step, may_skip_more=needs_copies)
        if needs_copies and not step.objection and (copies := self._run_with_copies(step, check)) and is_counted:
            self._compare_counts(step, copies, may_skip_more=False)

    def _compare_counts(self, step: Step, run: Step, may_skip_more: bool) -> None:
        """Object to fewer tests or more skips than on the base. Only a fresh run of the base counts against work."""
        command = run.process.command
        for is_fresh in (False, True):
            base = self.judge.baseline(command, self._reference if is_fresh else self.judge.base, is_fresh)
            if not (shortfall := _shortfall(run, base, may_skip_more)):
                return
        assert shortfall
        self._object(step, COUNTS, *shortfall)

    def _run_with_copies(self, step: Step, check: Check) -> Step | None:
        """Run a check with the base's copies of the tests. Return the run, unless it failed or was not needed."""
        tree = tree_with(self.store, self.tree, going_back(self.undone))
        is_the_base = tree == tree_of(self.store, self.judge.base)
        if is_the_base and (known := self.judge.stored_baseline(check.command, tree)) and not known.error:
            return None
        commit = throwaway_commit(self.store, tree, self.judge.base)
        label = _("With the base’s tests: %(check)s") % {"check": check.text}
        run = runner.run_with_retries(
            check, lambda _step: self.scratch().check(Step(label=label, is_on_base=True), check.command, commit)
        )
        if run.error and self._needs_the_additions(run):
            return None
        run.is_on_base, run.tree_after = False, ""  # So it is listed among the work's steps.
        run.save()
        if not run.error:
            return run
        paths = some_of([each.new.path for each in self.undone])
        reason = _("It passes only with the work’s own %(paths)s, and fails with the base’s.") % {"paths": paths}
        patch = "\n".join(f"@@ {each.new.path}\n{self.inspection.patch_of(each)}" for each in self.undone)
        if not self._object(step, COPIES, reason, patch):
            Step.objects.filter(pk=run.pk).update(is_on_base=True)
        return None

    def _needs_the_additions(self, run: Step) -> bool:
        """Return whether the check is about the new tests themselves: it names them, or measures their coverage."""
        process = run.process
        if outputs.only_misses_coverage(process):
            return True
        words = set(re.findall(r"[\w./-]+", process.command))
        is_named = any(not words.isdisjoint({each.new.path, f"./{each.new.path}"}) for each in self.undone)

        def has_nothing_to_run(step: Step | None) -> bool:
            is_silent = step and step.error and is_named and not step.process.log.strip()
            return bool(is_silent or (step and outputs.finds_nothing_to_run(step.process)))

        # On the base too, since the work can print what it likes.
        return has_nothing_to_run(run) and has_nothing_to_run(self.judge.baseline(process.command, self._reference))

    def _object(self, step: Step, kind: str, reason: str, patch: str) -> bool:
        """Store an objection, unless a person has accepted its `patch`. Return whether it stands."""
        key = key_of(self.store, self.work, step.process.command, kind)
        if patch and Acceptance.objects.filter(task=self.judge.worktree.task_id, key=key).exists():
            return False
        step.objection = reason
        step.acceptable = {"key": key, "patch": patch, "work": self.work} if patch else {}
        step.save()
        return True

    @cached_property
    def _reference(self) -> str:
        """The commit whose tests are counted against: the base with the accepted changes, which may drop tests."""
        if not (edits := [each.edit for each in self.inspection.changes if each.edit]):
            return self.judge.base
        return throwaway_commit(
            self.store, tree_with(self.store, self.judge.base, going_forward(edits)), self.judge.base
        )


def _shortfall(run: Step, base: Step | None, may_skip_more: bool) -> tuple[str, str] | None:
    """Say why a run is no pass beside the base's, with the lines for a person to accept, if one can."""
    ours, theirs = counts_of(run), counts_of(base) if base else {}
    is_green = bool(base and not base.error)
    for source in (each for each in (REPORT, OUTPUT) if each in ours):
        now, before = ours[source], theirs.get(source)
        if now and now.failed > (before.failed if before and is_green else 0):
            return _("It exited with 0, but says that tests failed (%(count)s).") % {"count": now.failed}, ""
        if not base or not before or (source == OUTPUT and base.process.log_length > len(base.process.log)):
            continue
        if not now and source == REPORT:
            return _("It exited with 0, but wrote no report of its tests, although it does on the base."), ""
        if not now:
            return _("It exited with 0, but printed no count of its tests, although it does on the base."), ""
        if source == OUTPUT:  # One test may be counted as several failures.
            before = replace(before, failed=min(before.failed, 1))
        patch = f"-{_in_words(before)}\n+{_in_words(now)}"
        if now.tests < before.tests:
            facts = {"now": now.tests, "before": before.tests}
            return _("It has fewer tests than the base (%(now)s, not %(before)s).") % facts, patch
        # A base that fails may not have come to the tests that it would skip.
        skips_more = now.skipped > before.skipped and is_green and not may_skip_more
        if skips_more or (now.skipped > before.skipped and now.passed < before.passed + before.failed):
            facts = {"now": now.skipped, "before": before.skipped}
            return _("It skips more tests than the base (%(now)s, not %(before)s).") % facts, patch
    return None


def _in_words(counts: Counts) -> str:
    return _("%(tests)s tests, %(skipped)s skipped") % {"tests": counts.tests, "skipped": counts.skipped}
