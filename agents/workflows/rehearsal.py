"""What enrolling a task would do, with nothing done."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict

from agents.harnesses.models import Harness
from agents.harnesses.services import choose_policy, default_harness, task_harness
from agents.workflows.definition import AGENT, COMMAND, DONE, GATE, JOIN, Definition
from agents.workflows.prompts import StepPrompts
from agents.workflows.services import definition_for
from tasks.lib.errors import find
from tasks.models import Task


def rehearse(task: Task, name: str, harness_id: str | None = None, permissions: str = "") -> dict[str, object]:
    """Describe each step as it would run. `path` follows the usual outcomes, and steps off it come last."""
    definition = definition_for(task, name)
    usual = find(Harness, harness_id) if harness_id else task_harness(task) or default_harness()
    prompts, path, steps = StepPrompts(task, definition), list(usual_path(definition, definition.start)), []
    for step in (definition.steps[each] for each in dict.fromkeys([*path, *definition.steps])):
        text = step.text
        if step.kind == AGENT:
            text = prompts.prompt(step)
        elif step.kind == COMMAND:
            command, env = prompts.command(step)
            text = "\n".join([*(f"{key}={shlex.quote(value)}" for key, value in env.items()), command])
        elif step.kind == GATE:
            text = prompts.plain(text)
        agent = {
            "harness": step.harness or (usual.pk if usual else ""),
            "permissions": step.permissions or choose_policy(permissions),
        }
        arguments = {key: prompts.plain(value) for key, value in step.arguments.items()}
        steps.append(asdict(step) | {"text": text, "arguments": arguments} | (agent if step.kind == AGENT else {}))
    return {"task_id": task.pk, "name": definition.name, "dry_run": True, "path": path, "steps": steps}


def usual_path(definition: Definition, first: str) -> Iterator[str]:
    """Yield the steps of the first way, in the order of the outcomes, that reaches the line's end."""

    def way(name: str, seen: set[str]) -> list[str] | None:
        if name in (DONE, JOIN):
            return []
        if name in seen or name not in definition.steps:
            return None
        seen.add(name)
        onward = (way(target, seen) for target in definition.steps[name].next.values())
        return next(([name, *rest] for rest in onward if rest is not None), None)

    for name in way(first, set()) or []:
        yield name
        for branch in definition.steps[name].branches:
            yield from usual_path(definition, branch)
