"""What can be wrong with how a workflow's steps are joined."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from django.utils.translation import gettext as _

from agents.workflows.definition import DONE, JOIN, TOOL, Definition
from agents.workflows.extensions.plugin_api import Tool

# The step that it is told at, and the cause.
Fault = tuple[str, str]


def faults_of(definition: Definition, tools: Mapping[str, Tool]) -> list[Fault]:
    seen: dict[str, str] = {}
    faults = list(_of_line(definition, tools, definition.start, "", seen))
    unreached = [name for name in definition.steps if name not in seen]
    cause = _("The step “%(name)s” is unreachable: no “next” leads to it from the start.")
    return [*faults, *((name, cause % {"name": name}) for name in unreached), *_endless_loops(definition)]


def _of_line(
    definition: Definition, tools: Mapping[str, Tool], first: str, fork: str, seen: dict[str, str]
) -> Iterator[Fault]:
    """Yield the faults of the main line, or of a branch of `fork`. `seen` has the first step of each step's line."""
    names, facts = definition.line_from(first), {"fork": fork, "branch": first}
    if shared := next((name for name in names if name in seen), None):
        cause = _(
            "“%(fork)s” is a fork without a join: its branch “%(branch)s” runs on into “%(name)s”. End it with “join”."
        )
        yield first, cause % {**facts, "name": shared}
        seen |= {name: first for name in names if name not in seen}
        return
    seen |= dict.fromkeys(names, first)
    steps = [definition.steps[name] for name in names]
    end, wrong_end = (JOIN, DONE) if fork else (DONE, JOIN)
    if stray := next((step for step in steps if wrong_end in step.next.values()), None):
        no_join = _("“%(fork)s” is a fork without a join: its branch “%(branch)s” leads to “done”. End it with “join”.")
        yield stray.name, no_join % facts if fork else _("Only a parallel branch can lead to “join”.")
    elif not any(end in step.next.values() for step in steps):
        yield first, _("Nothing from “%(name)s” on leads to “%(end)s”.") % {"name": first, "end": end}
    for step in steps:
        if fork and step.kind == TOOL and tools[step.text].is_for_whole_task:
            yield (
                step.name,
                _("“%(name)s” acts on the whole task, so it must come after the join.") % {"name": step.text},
            )
        for branch in step.branches:
            yield from _of_line(definition, tools, branch, step.name, seen)


def _endless_loops(definition: Definition) -> Iterator[Fault]:
    uncapped = {name: step for name, step in definition.steps.items() if not step.max_visits}
    before = {name: [other for other, step in uncapped.items() if name in step.next.values()] for name in uncapped}
    try:
        TopologicalSorter(before).prepare()
    except CycleError as error:
        cause = _("%(path)s is a loop without a cap; give one of its steps “max_visits”.")
        yield error.args[1][0], cause % {"path": " → ".join(error.args[1])}
