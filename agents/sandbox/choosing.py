"""Which sandbox a run or a command gets."""

from django.db.models import Q

from agents.models import Harness, Policy, Process, Recipe, Run, Visit, Worktree
from agents.models.run import RunQuerySet
from agents.options import SANDBOX_BY_DEFAULT
from agents.sandbox import bubblewrap
from agents.sandbox.choice import BUBBLEWRAP, NONE, Choice
from agents.workflows.definition import COMMAND
from tasks.models import Repository


def for_run(run: Run, harness: Harness) -> Choice:
    if chosen := _of_step_or_repository(run.visit, run.session.worktree) or harness.sandbox.strip():
        return Choice.parse(chosen)
    if not SANDBOX_BY_DEFAULT.get():
        return Choice(NONE)
    # What an agent wrote in a sandbox, such as a plugin, must not be loaded by the next one outside it.
    last = _last_of(Run.objects.filter(task=run.task_id) if run.task_id else Run.objects.filter(session=run.session))
    is_wanted = run.permissions == Policy.AUTO or last != NONE
    return Choice.parse(BUBBLEWRAP if is_wanted and not bubblewrap.trouble() else last)


def for_process(process: Process) -> Choice:
    """Checks, command steps and the setup of an agent's work run what it wrote, so they follow it into its sandbox."""
    if process.sandbox:  # Its job has chosen.
        return Choice.parse(process.sandbox)
    visit = Visit.objects.filter(process=process).first() if process.kind == Process.Kind.STEP else None
    is_after_an_agent = process.kind == Process.Kind.SETUP and _has_had_an_agent(process.worktree)
    is_on_work = process.kind in (Process.Kind.CHECK, Process.Kind.SCRATCH_SETUP) or is_after_an_agent
    if not is_on_work and not (visit and visit.step.kind == COMMAND):
        return Choice(NONE)
    chosen = _of_step_or_repository(visit, process.worktree)
    return Choice.parse(chosen) if chosen else of_last_agent(process.task_id)


def for_preparing(repository: Repository) -> Choice:
    """The repository's own choice, else the one that an unattended agent would get."""
    by_default = BUBBLEWRAP if SANDBOX_BY_DEFAULT.get() and not bubblewrap.trouble() else NONE
    return Choice.parse(Recipe.of(repository).sandbox.strip() or by_default)


def of_last_agent(task_id: int | None) -> Choice:
    return Choice.parse(_last_of(Run.objects.filter(task=task_id or 0)))


def _of_step_or_repository(visit: Visit | None, worktree: Worktree | None) -> str:
    if visit and visit.step.sandbox:
        return visit.step.sandbox
    if not worktree or not (chosen := Recipe.of(worktree.repository).sandbox.strip()):
        return ""
    # An agent can link a repository to its task, and must not get out by linking one that has no sandbox.
    first = Worktree.objects.filter(task=worktree.task_id).order_by("pk").values_list("repository", flat=True).first()
    return "" if Choice.parse(chosen).kind == NONE and first != worktree.repository_id else chosen


def _has_had_an_agent(worktree: Worktree | None) -> bool:
    """A parallel branch's worktree begins with an agent's files."""
    if not worktree:
        return False
    there = Q(task=worktree.task_id) if worktree.is_side else Q(session__worktree=worktree)
    return Run.objects.writing().filter(there).exclude(sandbox="").exists()


def _last_of(runs: RunQuerySet) -> str:
    started = runs.writing().exclude(sandbox="").order_by("-started_at", "-pk")
    return started.values_list("sandbox", flat=True).first() or NONE
