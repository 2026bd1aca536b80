"""Proves the accepted setup and checks on a repository's untouched base, and switches on those that hold."""

from dataclasses import asdict

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.confinement.policy import own_sandbox
from agents.job_queue.services import claim_job
from agents.processes.models import Process
from agents.toolchains import caches
from agents.toolchains.base import SETUP
from agents.toolchains.programs import why_missing
from agents.toolchains.proposals import CHECK, COPY, Proposal
from agents.worktrees import setup_state
from agents.worktrees.commits import some_of
from agents.worktrees.models import Recipe
from agents.worktrees.recipes import note_sandbox_proof
from reviews.preparation import services
from reviews.preparation.models import Finding, Outcome, Preparation
from reviews.preparation.sabotage import break_source
from reviews.verification.models import Step
from reviews.verification.outputs import missing_program, ran_no_test
from reviews.verification.scratch import Scratch, without_scratches
from reviews.verification.steps import Steps, attempt_at, finish
from tasks.lib.git import git

SPARE_SECONDS = 60


def execute(preparation_id: int, attempt: int) -> None:
    if not (preparation := claim_job(Preparation, preparation_id, attempt)):
        return
    with attempt_at(preparation) as steps:
        steps.require_retry_left()
        with without_scratches(steps):
            (trial := Trial(preparation, steps)).perform()
        trial.conclude()
    caches.tidy_up()


class Trial:
    def __init__(self, preparation: Preparation, steps: Steps) -> None:
        self.preparation, self.commit = preparation, preparation.commit
        # Each proposal's findings: its own, then those of the alternatives that were tried.
        self.entries = [
            (each, [services.finding_of(each)]) for each in (Proposal(**row) for row in preparation.accepted)
        ]
        recipe = Recipe.of(preparation.repository)
        recipe.copy_files = "\n".join(each.value for each, _findings in self._of_kind(COPY))
        self.scratch = Scratch(steps, recipe, sandbox=preparation.sandbox)

    def perform(self) -> None:
        self.scratch.open(self.commit)
        with self.scratch.torn_down():
            self._set_up()
            is_first_round = True
            # All run on the whole source first, since a run on the broken one may spoil what was built.
            while passed := [
                (each, findings) for each, findings in self._of_kind(CHECK) if self._find_a_pass(each, findings)
            ]:
                if is_first_round:
                    self._share_caches()
                is_first_round = False
                for proposal, findings in passed:
                    self._show_that_it_can_fail(proposal, findings)
            if is_first_round and not self._failed_setups():
                self._share_caches()

    @transaction.atomic
    def conclude(self) -> None:
        preparation, name = self.preparation, self.preparation.repository
        good = [(each, findings[-1]) for each, findings in self.entries if findings[-1].outcome == Outcome.PASSED]
        services.apply(preparation, self.entries)
        self._save()
        note_sandbox_proof(name, self._has_proved_sandbox([finding for _each, finding in good]))
        if failed := self._failed_setups():
            facts = {"command": some_of([each.value for each in failed]), "cause": failed[0].note}
            finish(preparation, Preparation.Status.FAILED, _("The setup failed: %(command)s. %(cause)s") % facts)
        else:
            count = sum(each.kind == CHECK for each, _finding in good)
            words = ngettext(
                "Prepared %(name)s: %(count)s check passes", "Prepared %(name)s: %(count)s checks pass", count
            )
            finish(preparation, Preparation.Status.SUCCEEDED, message=words % {"name": name, "count": count})

    def _has_proved_sandbox(self, passed: list[Finding]) -> bool:
        """Return whether the setup and a check, if it has any, passed in the sandbox, and none had to be let out."""
        ran = Process.objects.filter(pk__in=[each.process_id for each in passed if each.process_id])
        has_check = any(each.kind == CHECK for each in passed) or not self._of_kind(CHECK)
        sandboxes = set(ran.values_list("sandbox", flat=True))
        return has_check and not self._failed_setups() and sandboxes == {str(own_sandbox())}

    def _set_up(self) -> None:
        """Run each setup. A project whose setup fails has its checks left out."""
        for proposal, (finding, *_others) in self._of_kind(SETUP):
            untracked = self._untracked()
            if step := self.scratch.set_up(proposal.value, _("Setting up: %(command)s") % {"command": proposal.value}):
                self._note(finding, step, untracked)
            for check, findings in self._of_kind(CHECK) if finding.outcome == Outcome.FAILED else []:
                if proposal.source == services.OWN or (check.folder, check.toolchain) == (
                    proposal.folder,
                    proposal.toolchain,
                ):
                    findings[0].outcome, findings[0].note = Outcome.NOT_RUN, _("Its setup failed.")
        self._save()

    def _find_a_pass(self, proposal: Proposal, findings: list[Finding]) -> bool:
        """Run the check, then its alternatives, until one passes. False if none is left to try, or none passes."""
        while (finding := findings[-1]).outcome == Outcome.WAITING:
            step = Step(label=_("Running %(command)s") % {"command": finding.value})
            self._note(finding, self.scratch.check(step, finding.value, self.commit), set())
            if finding.outcome == Outcome.PASSED:
                return True
            self._add_alternative(proposal, findings)
        return False

    def _show_that_it_can_fail(self, proposal: Proposal, findings: list[Finding]) -> None:
        finding = findings[-1]
        self.scratch.reset(self.commit)
        if break_source(self.scratch.path, proposal.folder, finding.value):
            step = Step(label=_("Breaking the source, to see %(command)s fail") % {"command": finding.value})
            limit = SPARE_SECONDS + 3 * round(finding.seconds or 0)  # Some runners never exit after a failure.
            self.scratch.run(step, Process.Kind.CHECK, finding.value, time_limit=limit)
            finding.can_fail = bool(step.process.error)
        if finding.can_fail is None:
            finding.note = _("No source was found to break, so it has not been seen to fail.")
        elif not finding.can_fail:
            finding.outcome = Outcome.CANNOT_FAIL
            finding.note = _("It still passes with the source broken, so it is not looking at this tree.")
            self._add_alternative(proposal, findings)
        self._save()

    def _note(self, finding: Finding, step: Step, untracked: set[str]) -> None:
        process = step.process
        finding.process_id, finding.seconds = (
            process.pk,
            round(process.duration.total_seconds(), 1) if process.duration else None,
        )
        if process.error:
            program = missing_program(process)
            finding.outcome, finding.note = Outcome.FAILED, why_missing(program) if program else process.error
        elif step.tree_after:
            finding.outcome = Outcome.CHANGES_FILES
            paths = some_of(self.scratch.changed_by(step.tree_after))
            finding.note = _("It changes %(paths)s, so it would never pass a landing.") % {"paths": paths}
        elif finding.kind == CHECK and ran_no_test(process):
            finding.outcome, finding.note = Outcome.CANNOT_FAIL, _("It passes without running a test.")
        else:
            finding.outcome = Outcome.PASSED
            if left := sorted(self._untracked() - untracked):
                note = _("It leaves %(paths)s, which would land with each task; add that to .gitignore.")
                finding.note = note % {"paths": some_of(left)}
        self._save()

    def _share_caches(self) -> None:
        self.scratch.reset(self.commit)
        if self.scratch.cache.path.exists():
            self.scratch.cache.share(setup_state.key_of(setup_state.read_inputs(self.scratch.path)))

    def _add_alternative(self, proposal: Proposal, findings: list[Finding]) -> None:
        findings += [Finding(CHECK, each, proposal.source) for each in proposal.alternatives[len(findings) - 1 :][:1]]

    def _failed_setups(self) -> list[Finding]:
        """List the setups that failed. One whose program is missing counts too, if no other could be run."""
        setups = [(each, findings[0]) for each, findings in self.entries if each.kind == SETUP]
        is_any_run = any(finding.outcome != Outcome.NOT_RUN for _each, finding in setups)
        return [
            finding
            for each, finding in setups
            if finding.outcome == Outcome.FAILED or (each.obstacle and not is_any_run)
        ]

    def _of_kind(self, kind: str) -> list[tuple[Proposal, list[Finding]]]:
        return [(each, findings) for each, findings in self.entries if each.kind == kind and not each.obstacle]

    def _untracked(self) -> set[str]:
        listing = ("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
        return set(git(self.scratch.path, *listing).split("\0")[:-1])

    @transaction.atomic
    def _save(self) -> None:
        self.preparation.results = [asdict(each) for _proposal, findings in self.entries for each in findings]
        self.preparation.this_attempt().update(results=self.preparation.results)
