"""Decides whether the work is at fault for a failure, by running the same step on the base."""

import contextlib
import re
import time
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property

from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from agents.job_queue.models import Job
from agents.processes.models import Process
from agents.sandbox.allowances import Allowance
from agents.toolchains.programs import why_missing
from agents.toolchains.table import TOOLCHAINS
from agents.worktrees.checkpoints.content import changes_between
from agents.worktrees.commits import tree_of
from agents.worktrees.models import Recipe, Worktree
from reviews.verification import outputs
from reviews.verification.models import Fault, Step
from reviews.verification.scratch import Scratch
from reviews.verification.steps import LOOK_SECONDS, Steps
from tasks.lib.errors import Refused
from tasks.models import Check, Gate

USUAL_TOOLS = frozenset(
    {*(row.program for row in TOOLCHAINS), "python", "node", "npx", "docker", "git", "tox", "nox", "coverage", "django"}
    | {"pytest", "ruff", "flake8", "black", "mypy", "pyright", "jest", "vitest", "mocha", "eslint", "prettier", "tsc"}
)


class Judge:
    """Judges the failures of the work in one repository. The base is checked out only if that is needed."""

    def __init__(self, steps: Steps, worktree: Worktree, base: str) -> None:
        self.steps, self.worktree, self.base = steps, worktree, base
        self._teardowns = contextlib.ExitStack()
        self._baselines: dict[tuple[str, str], Step] = {}

    @classmethod
    @contextlib.contextmanager
    def of(cls, steps: Steps, worktree: Worktree, base: str) -> Iterator["Judge"]:
        with (judge := cls(steps, worktree, base))._teardowns:
            yield judge

    @cached_property
    def scratch(self) -> Scratch:
        return self._new_scratch(is_base=True)

    def copy_of(self, commit: str) -> Scratch:
        """Open and set up a scratch worktree of the work. It is torn down with the base's."""
        (scratch := self._new_scratch(is_base=False)).open(commit)
        self.require_setup(scratch)
        return scratch

    def baseline(self, command: str, commit: str, is_fresh: bool = False) -> Step | None:
        """Return a check's run on the base, or on a `commit` made from it. None if the base cannot be set up."""
        tree = tree_of(self.worktree.repository.path, commit)
        if (command, tree) not in self._baselines:
            if not is_fresh and (stored := self._awaited_baseline(command, tree)):
                return stored
            if self._base_is_ready:
                label = _("Count the base’s tests: %(check)s") % {"check": command}
                self._baselines[command, tree] = self.scratch.check(Step(label=label), command, commit)
        return self._baselines.get((command, tree))

    def stored_baseline(self, command: str, tree: str) -> Step | None:
        """Find an earlier job's run on these files, unless it was in an agent's worktree or reached no test."""
        runs = Step.objects.filter(tree=tree, process__command=command, objection="").exclude(counts={})
        repository = self.worktree.repository
        runs = runs.filter(Q(process__worktree__repository=repository) | Q(preparation__repository=repository))
        runs = runs.filter(Q(verification=None) | Q(is_on_base=True)).select_related("process").reverse()
        return next((each for each in runs[:5] if not each.error or any(each.counts.values())), None)

    def _awaited_baseline(self, command: str, tree: str) -> Step | None:
        """Find a stored run. The one ahead in a train may still be at it, and waiting is quicker than a second run."""
        under_way = Step.objects.filter(
            Q(trial__status=Job.Status.RUNNING) | Q(landing__status=Job.Status.RUNNING),
            # Its counts are stored a moment after its end, unless it was cut off.
            Q(process__ended_at=None) | Q(process__ended_at__gt=Now() - timedelta(seconds=2)),
            tree=tree,
            process__command=command,
            counts={},
        )
        while not self.stored_baseline(command, tree) and under_way.exists():
            self.steps.require_wanted()
            time.sleep(LOOK_SECONDS)
        return self.stored_baseline(command, tree)

    def require_setup(self, scratch: Scratch) -> None:
        """Set up a copy of the work. A failure is the work's own only if the setup passes on the base."""
        if (step := scratch.set_up()) and step.process.error:
            could_be_the_work = step.process.exit_code and not outputs.blames_the_machine(step.process)
            could_be_the_work = could_be_the_work and not _was_held_back(step)
            self._store(step, "" if could_be_the_work and self._base_is_ready else Fault.SETUP)
            raise Refused(f"{step.label}: {step.process.error}{explain([step])}")

    def check(self, step: Step, check: Check) -> None:
        if step.objection:
            return
        process, is_shared = step.process, check.is_default and not self._is_meant_to_mend(check, step)
        if _was_held_back(step) or (not is_shared and refusals_of(step)):
            self._store(step, Fault.SANDBOX)
        elif process.error and process.exit_code is None and not process.has_timed_out:
            self._store(step, Fault.START)
        elif (program := outputs.missing_program(process)) and (check.is_default or not _is_to_be_made(program, check)):
            self._store(step, Fault.PROGRAM if not self._base_is_ready or self._on_base(step).process.error else "")
        elif is_shared and self._base_is_ready:
            before = self._on_base(step)
            is_alike = bool(before.tree_after) if step.tree_after else outputs.fail_alike(process, before.process)
            self._store(step, Fault.BASE if is_alike else "")

    def commit(self, step: Step, empty_commit: str, env: dict[str, str]) -> None:
        """Judge a failed commit. If the hooks refuse an empty commit on the base too, the work is not at fault."""
        if outputs.missing_program(step.process) or _was_held_back(step):
            self._store(step, Fault.PROGRAM)
        elif self._base_is_ready:
            self.scratch.reset(self.base)
            before = self.scratch.run(Step(label=_("Try the hooks on the base")), step.process.kind, empty_commit, env)
            self._store(step, Fault.HOOK if outputs.fail_alike(step.process, before.process) else "")

    def _is_meant_to_mend(self, check: Check, step: Step) -> bool:
        """Return whether the task is there to make this check pass, by its text, checks or changed files."""
        task, store = self.worktree.task, self.worktree.repository.path
        text = f"{task.title}\n{task.description}"
        return (
            (" " in check.command and check.command in text)
            or any(name in text for name in outputs.failing_tests(step.process))
            or task.checks.filter(command=check.command, is_default=False).exists()
            or not changes_between(store, self.base, step.tree).keys().isdisjoint(check.command.split())
        )

    def _new_scratch(self, is_base: bool) -> Scratch:
        scratch = Scratch(self.steps, Recipe.of(self.worktree.repository), self.worktree, is_base)
        self._teardowns.enter_context(scratch.torn_down())
        return scratch

    @cached_property
    def _base_is_ready(self) -> bool:
        self.scratch.open(self.base)
        return not ((step := self.scratch.set_up()) and step.process.error)

    def _on_base(self, step: Step) -> Step:
        label = _("Compare with the base: %(check)s") % {"check": step.label}
        return self.scratch.check(Step(label=label), step.process.command, self.base)

    @staticmethod
    def _store(step: Step, fault: str) -> None:
        """Save a step's fault. One that is not the work's is the sandbox's, if that refused the step something."""
        step.fault = Fault.SANDBOX if (fault and refusals_of(step)) or _was_held_back(step) else fault
        step.save(update_fields=["fault"])


def explain(steps: list[Step]) -> str:
    """Give the cause and remedy of each failure that is not the work's, with a leading space, or nothing."""
    return "".join(dict.fromkeys(f" {_explanation(each)}" for each in steps if each.fault))


def refusals_of(step: Step) -> list[Gate]:
    """List the gates for what the sandbox refused a step, also those that were approved too late for it."""
    asked = step.process.gates.filter(kind=Gate.Kind.ACCESS).exclude(state=Gate.State.WITHDRAWN)
    return list(asked.exclude(state=Gate.State.APPROVED, detail__used_by=step.process.part_of))


def _was_held_back(step: Step) -> bool:
    """Return whether a step waited for the sandbox or lacked what is now allowed, so the base would tell nothing."""
    return any(gate.detail["was_waited_for"] or gate.state == Gate.State.APPROVED for gate in refusals_of(step))


def _explanation(step: Step) -> str:
    if step.fault == Fault.SANDBOX:
        return _held_back_in_words(step)
    facts = {"label": step.label, "id": step.process.pk}
    if step.fault == Fault.BASE and _lacks_the_dev_server(step.process):
        text = _(
            "“%(label)s” uses the worktree’s dev server, but this run is on a clean copy with a port of its own. "
            "Have the check start its own server on $AGENTIC_PORT."
        )
        return text % facts
    if step.fault == Fault.BASE and step.process.has_failed_in_sandbox:
        text = _(
            "“%(label)s” fails in the same way on the base, so that is not the work’s fault. "
            "If it passes in your own checkout, it needs something that the sandbox hides: "
            "run “agentic process let-out %(id)s”. Otherwise mend the base first."
        )
        return text % facts
    hint = _("It ran in the sandbox; if it needs more, run “agentic process let-out %(id)s”.") % facts
    could_be_the_sandbox = step.process.has_failed_in_sandbox and step.fault in (Fault.SETUP, Fault.HOOK)
    return _cause_in_words(step) + f" {hint}" * could_be_the_sandbox


def _lacks_the_dev_server(process: Process) -> bool:
    """Return whether a check in a copy has tried that copy's port, while the worktree has had a dev server."""
    port, worktree = process.env.get("AGENTIC_PORT", ""), process.worktree
    has_tried = "AGENTIC_PORT" in process.command or bool(re.search(rf"\b{port}\b", process.log))
    return bool(port and has_tried and worktree and worktree.processes.filter(kind=Process.Kind.DEV).exists())


def _held_back_in_words(step: Step) -> str:
    refusals = refusals_of(step)
    causes = " ".join(Allowance.parse(gate.detail["allowance"]).as_refused for gate in refusals)
    if any(gate.state == Gate.State.REJECTED for gate in refusals):
        return _("%(causes)s You did not allow that.") % {"causes": causes}
    if step.landing_id:
        return _("%(causes)s That is not the work’s fault. Once that is allowed, land again.") % {"causes": causes}
    return _("%(causes)s That is not the work’s fault. Once that is allowed, it runs again.") % {"causes": causes}


def _cause_in_words(step: Step) -> str:
    assert step.process.worktree
    repository = step.process.worktree.repository
    program = outputs.missing_program(step.process)
    facts = {"name": repository, "id": repository.pk, "label": step.label, "cause": step.process.error}
    facts["missing"] = why_missing(program) if program else ""
    if step.fault == Fault.PROGRAM and not Recipe.of(repository).setup:
        text = _(
            "%(missing)s That is not the work’s fault: %(name)s has no setup. Run “agentic repository prepare %(id)s”."
        )
    elif program and step.fault in (Fault.PROGRAM, Fault.SETUP):
        text = _("%(missing)s That is not the work’s fault. Install it, or have the setup of %(name)s do so.")
    else:
        texts: dict[str, str] = {
            Fault.SETUP: _(
                "That is not the work’s fault. See the output, and mend the setup of %(name)s or what it needs."
            ),
            Fault.START: _("“%(label)s” could not be run, which is not the work’s fault. %(cause)s"),
            Fault.BASE: _(
                "“%(label)s” fails in the same way on the base, so that is not the work’s fault. Mend the base first."
            ),
            Fault.HOOK: _(
                "Git refuses an empty commit with this message too, so the work is not at fault. "
                "See the output, and change the message or mend the hook."
            ),
        }
        text = texts[step.fault]
    return text % facts


def _is_to_be_made(program: str, check: Check) -> bool:
    """Return whether a missing program is one that the task is there to write."""
    is_named = program.lower() in re.findall(r"[\w-]+", f"{check.task.title} {check.task.description}".lower())
    return program not in USUAL_TOOLS and (is_named or f"-m {program}" in check.command)
