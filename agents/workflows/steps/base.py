"""What every kind of step has: its worktree, its time limit, and a way to run a command."""

from functools import cached_property

from django.db import transaction
from django.utils.translation import gettext as _

from agents.options import STEP_TIMEOUT
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.runs.models import Run
from agents.runs.trusted_repositories import own_worktrees, require_a_trusted_one
from agents.workflows import moves
from agents.workflows.models import Visit
from agents.workflows.prompts import StepPrompts
from agents.worktrees.models import Worktree
from agents.worktrees.recipes import renew_setup, start_setup
from agents.worktrees.services import require_usable, scratch_folder
from tasks.lib.errors import Refused
from tasks.models import Task
from tasks.services.timeline import record

# Whatever a step waits for wakes the engine as it ends. This is in case one of them did not.
BACKSTOP_SECONDS = 30
MOST_REPEATS = 5


class StepKind:
    """Carries out one visit. `begin` and `look` park it by raising `Refused`, and may be cut off and called again."""

    def __init__(self, visit: Visit, task: Task) -> None:
        self.visit, self.task, self.step = visit, task, visit.step
        self.prompts = StepPrompts(task, visit.enrollment.definition, visit.enrollment, visit.worktree)
        # Seconds until it wants another look.
        self.pause: float | None = BACKSTOP_SECONDS

    def begin(self) -> None:
        """Start the step's work and call `moves.begin`, in one transaction. The visit may also stay pending."""
        moves.begin(self.visit)

    def look(self) -> moves.Ending | None:
        raise NotImplementedError

    @cached_property
    def worktree(self) -> Worktree | None:
        """The branch's worktree, else the task's, which is made if need be. None for a task with no repository."""
        visit = self.visit
        if not visit.worktree and not self.task.worktrees.active().exists():
            require_a_trusted_one(
                self.task, visit.gate.detail.get("reason", "") if visit.allowed_at and visit.gate else ""
            )
        worktree = visit.worktree or next(iter(own_worktrees(self.task)), None)
        if worktree:
            require_usable(worktree)
        return worktree

    @property
    def folder(self) -> str:
        return self.worktree.path if self.worktree else scratch_folder(self.task)

    @property
    def time_limit(self) -> int:
        return self.step.timeout or STEP_TIMEOUT.get()

    def is_folder_ready(self) -> bool:
        """Return whether the setup has passed and no agent is writing. Start the setup if it is due."""
        if (worktree := self.worktree) and not worktree.needs_setup:
            tried = worktree.processes.filter(kind=Process.Kind.SETUP, created_at__gte=self.visit.created_at)
            if not tried.exists():
                renew_setup(worktree)
        if worktree and worktree.needs_setup:
            setup = worktree.processes.filter(kind=Process.Kind.SETUP).first()
            if not setup or (setup.ended_at and setup.ended_at < (self.visit.allowed_at or self.visit.created_at)):
                start_setup(worktree)
            elif setup.ended_at and setup.status != Process.Status.SUCCEEDED:
                cause = setup.error or _("It was stopped.")
                raise Refused(_("The worktree’s setup did not finish. %(cause)s") % {"cause": cause})
            return False
        return not Run.objects.active().writing().filter(session__checkout=self.folder).exists()

    def start_command(self, command: str, env: dict[str, str], **state: object) -> None:
        fields = {"cwd": self.folder, "task_id": self.task.pk, "time_limit": self.time_limit}
        env = {"AGENTIC_TASK_ID": str(self.task.pk), "AGENTIC_STEP": self.step.name, **env}
        with transaction.atomic():
            process = start_process(Process.Kind.STEP, command, self.worktree, env=env, **fields)
            moves.begin(self.visit, process=process, state=self.visit.state | state)

    def ended_command(self) -> Process | None:
        """Return the step's process once it has an exit code. One that was cut off may have done half its work."""
        if not (process := self.visit.process) or process.is_active:
            return None
        repeats = self.visit.state.get("repeats", 0)
        if process.crashes and self.step.repeatable and repeats < MOST_REPEATS:
            with transaction.atomic():
                moves.change(self.visit, status=Visit.Status.PENDING, state=self.visit.state | {"repeats": repeats + 1})
                message = _("The step “%(step)s” was cut off, and runs again") % {"step": self.step.name}
                record("workflow_step_repeated", message, self.task.pk, visit_id=self.visit.pk)
            return None
        if process.crashes:
            raise Refused(_("Its command was cut off midway. See what it has done; resuming runs it again."))
        if process.exit_code is None:
            raise Refused(process.error or _("Its command was stopped."))
        return process
