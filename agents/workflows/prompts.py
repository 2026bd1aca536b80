"""What a step is told: its variables, the results of the steps before it, and how to name its outcome."""

from functools import cached_property

from agents.context.prompts import Variables
from agents.job_queue.this_host import this_host
from agents.processes.templates import shell_command
from agents.workflows.definition import CONDITION, Definition, Step
from agents.workflows.models import Enrollment, Visit
from agents.worktrees.models import Worktree
from tasks.lib.markdown_source import fenced
from tasks.lib.text import clip
from tasks.models import Task

RESULTS_TOLD = 8
TRANSIT = (
    "Before you end your turn, name this step's outcome, one of: {outcomes}. Run exactly this, by itself:\n\n"
    "    agentic workflow transit OUTCOME --note 'What the next step must know'\n\n"
    "If your own sandbox keeps commands off the network, call the `transit` tool of the `agentic` MCP server instead."
)


class StepPrompts:
    def __init__(
        self, task: Task, definition: Definition, enrollment: Enrollment | None = None, worktree: Worktree | None = None
    ) -> None:
        """Prepare a task's prompts. With no enrollment it rehearses, and a step's result stays as its variable."""
        self.task, self.definition, self.enrollment, self.worktree = task, definition, enrollment, worktree

    def prompt(self, step: Step) -> str:
        """Return an agent step's prompt. The task's brief, with its comments, is added after it."""
        parts = [self._variables().fill(step.text, this_host.api_url(), in_code=True), "---"]
        parts.append(f"This is the step “{step.name}” of the workflow “{self.definition.name}”. Nobody is watching it.")
        quoted = {name for name in self.definition.steps if f"{{steps.{name}.output}}" in step.text}
        if told := [
            each
            for each in self._ended
            if self.definition.steps[each.name].kind != CONDITION and each.name not in quoted
        ][-RESULTS_TOLD:]:
            parts.append("## Earlier steps, the latest last")
            for visit in told:
                output = clip(visit.output, 8000 if visit is told[-1] else 1500)
                parts.append(f"### {visit.name}: {visit.outcome}" + (f"\n{fenced(output)}" if output else ""))
        return "\n\n".join([*parts, *([_how_to_transit(step)] if len(step.next) > 1 else [])])

    def plain(self, text: str) -> str:
        return self._variables().fill(text, this_host.api_url(), in_code=True, is_for_agent=False)

    def command(self, step: Step) -> tuple[str, dict[str, str]]:
        return shell_command(step.text, self._variables().values(this_host.api_url()) if "{" in step.text else {})

    @cached_property
    def task_facts(self) -> dict[str, object]:
        task = self.task
        names = {"tags": "tag_names", "checks": "check_count", "met_checks": "met_count"}
        own = ("id", "title", "description", "status", "priority", "metadata")
        return {name: getattr(task, names.get(name, name)) for name in (*own, *names)}

    @cached_property
    def results(self) -> dict[str, dict[str, object]]:
        """The outcome, output and exit code of each step's latest visit, and its number of visits."""
        counts, latest = self.enrollment.counts if self.enrollment else {}, {each.name: each for each in self._ended}
        return {
            name: {
                "outcome": latest[name].outcome if name in latest else None,
                "output": latest[name].output if name in latest else "",
                "exit_code": latest[name].state.get("exit_code") if name in latest else None,
                "visits": counts.get(name, 0),
            }
            for name in self.definition.steps
        }

    @cached_property
    def _ended(self) -> list[Visit]:
        visits = Visit.objects.filter(enrollment=self.enrollment or 0, status=Visit.Status.DONE)
        return list(visits.order_by("ended_at", "pk"))

    def _variables(self) -> Variables:
        variables = Variables.of(self.task)
        if self.worktree:
            variables.more["worktree"] = self.worktree.path
        for name, result in self.results.items() if self.enrollment else []:
            variables.more |= {
                f"steps.{name}.{key}": "" if value is None else str(value) for key, value in result.items()
            }
        return variables


def reminder(step: Step) -> str:
    return f"You have not named the outcome of the step “{step.name}”. Do not redo the work.\n\n{_how_to_transit(step)}"


def _how_to_transit(step: Step) -> str:
    return TRANSIT.format(outcomes=", ".join(step.next))
