"""Which sandbox a run or a command gets. What an agent may have written never runs with the owner's rights unasked."""

import sys
from typing import TYPE_CHECKING

from django.db.models import Q

from agents.acp.policy import Policy
from agents.confinement.gates import allowances_of
from agents.harnesses.models import Harness
from agents.options import ASK_WITHOUT_SANDBOX, SANDBOX_BY_DEFAULT
from agents.processes.models import Process
from agents.runs.models import Run, RunQuerySet
from agents.sandbox import bubblewrap, srt
from agents.sandbox.allowances import OUTSIDE, UNASKED, Allowance
from agents.sandbox.choice import BUBBLEWRAP, NONE, SRT, Choice
from agents.worktrees.models import Recipe, Worktree
from tasks.models import Gate, Repository

if TYPE_CHECKING:
    from agents.workflows.models import Visit


def own_sandbox() -> Choice:
    """Return the sandbox that suits this system, whether or not it works."""
    return Choice(BUBBLEWRAP if sys.platform == "linux" else SRT)


def by_default() -> Choice:
    is_there = SANDBOX_BY_DEFAULT.get() and not (bubblewrap if own_sandbox().kind == BUBBLEWRAP else srt).trouble()
    return own_sandbox() if is_there else Choice(NONE)


def for_run(run: Run, harness: Harness) -> Choice:
    if chosen := _of_step_or_repository(run.visit, run.session.worktree) or harness.sandbox.strip():
        return Choice.parse(chosen)
    if not SANDBOX_BY_DEFAULT.get():
        return Choice(NONE)
    # What an agent wrote in a sandbox, such as a plugin, must not be loaded by the next one outside it.
    last = _last_of(Run.objects.filter(task=run.task_id) if run.task_id else Run.objects.filter(session=run.session))
    is_wanted = run.permissions == Policy.AUTO or last != NONE or _is_proved_for(run.session.worktree, harness)
    return usual if is_wanted and (usual := by_default()).kind != NONE else Choice.parse(last)


def runs_work(process: Process) -> bool:
    """Return whether the process runs code that an agent may have written. An extension runs the owner's."""
    if process.kind == Process.Kind.STEP:
        return bool((visit := _visit_of(process)) and visit.step.is_command)
    return process.kind in Process.ON_WORK


def for_process(process: Process) -> Choice:
    """Choose a process's sandbox. Whatever runs the work's code gets one, unless a person has said otherwise."""
    # A post-merge hook tends the user's own checkout, with their own caches. It asks instead.
    if not runs_work(process) or process.kind == Process.Kind.POST_MERGE or is_let_out(process):
        return Choice(NONE)
    if process.sandbox:  # Its job has chosen.
        return Choice.parse(process.sandbox)
    return for_work(process.worktree, process.task_id, _visit_of(process))


def for_work(worktree: Worktree | None, task_id: int | None, visit: "Visit | None" = None) -> Choice:
    """Choose the step's sandbox, else the repository's, else the last agent's, whose image may have the tools."""
    chosen = _of_step_or_repository(visit, worktree)
    last = chosen or _last_of(Run.objects.filter(task=task_id or 0))
    return Choice.parse(last) if chosen or last != NONE else by_default()


def for_preparing(repository: Repository) -> Choice:
    chosen = Recipe.of(repository).sandbox.strip()
    return Choice.parse(chosen) if chosen else by_default()


def is_let_out(process: Process) -> bool:
    """Return whether a person has said that this very command runs outside the sandbox."""
    visit = _visit_of(process)
    if visit and visit.step.sandbox:
        return Choice.parse(visit.step.sandbox).kind == NONE
    return Allowance(OUTSIDE, process.subject) in allowances_of(process.repository_id, process.task_id)


def must_ask(process: Process) -> bool:
    """Return whether the process must wait for a person, as it would run the work's code with their rights."""
    if asked := Gate.objects.filter(processes=process.pk or 0, kind=Gate.Kind.UNSANDBOXED).first():
        return asked.state != Gate.State.APPROVED
    if for_process(process).kind != NONE or not runs_work(process) or is_let_out(process):
        return False
    if process.kind == Process.Kind.POST_MERGE and for_work(process.worktree, process.task_id).kind != NONE:
        return True
    return not process.is_by_person and needs_consent(process.task_id, process.repository_id)


def needs_consent(task_id: int | None, repository_id: int | None) -> bool:
    """Return whether to ask before running the task's files unsandboxed. A yes holds until an agent's next work."""
    if not ASK_WITHOUT_SANDBOX.get() or Allowance(UNASKED) in allowances_of(repository_id, task_id):
        return False
    runs = Run.objects.writing().filter(task=task_id or 0).exclude(started_at=None)
    commands = Process.objects.filter(task=task_id or 0, env__AGENTIC_ACTOR="agent", kind__in=Process.BY_HAND)
    if runs.order_by("-started_at", "-pk").values_list("permissions", flat=True).first() == Policy.AUTO:
        return False
    consents = Gate.objects.filter(task=task_id or 0, kind=Gate.Kind.UNSANDBOXED, state=Gate.State.APPROVED)
    consent = consents.exclude(processes__kind=Process.Kind.POST_MERGE).last()
    since = Q(ended_at=None) | Q(ended_at__gt=consent.closed_at) if consent else Q()
    return runs.filter(since).exists() or commands.filter(since).exists()


def _is_proved_for(worktree: Worktree | None, harness: Harness) -> bool:
    """Return whether the work is known to go well in the sandbox. An unknown agent would lack its login."""
    has_its_files = bool(harness.profile.files.state or harness.state_paths)
    return has_its_files and bool(worktree and Recipe.of(worktree.repository).is_sandbox_proved)


def _visit_of(process: Process) -> "Visit | None":
    return getattr(process, "visit", None) if process.kind == Process.Kind.STEP else None


def _of_step_or_repository(visit: "Visit | None", worktree: Worktree | None) -> str:
    if visit and visit.step.sandbox:
        return visit.step.sandbox
    if not worktree or not (chosen := Recipe.of(worktree.repository).sandbox.strip()):
        return ""
    # An agent can link a repository to its task, and must not get out by linking one that has no sandbox.
    first = Worktree.objects.filter(task=worktree.task_id).order_by("pk").values_list("repository", flat=True).first()
    return "" if Choice.parse(chosen).kind == NONE and first != worktree.repository_id else chosen


def _last_of(runs: RunQuerySet) -> str:
    started = runs.writing().exclude(sandbox="").order_by("-started_at", "-pk")
    return started.values_list("sandbox", flat=True).first() or NONE
