"""What an extension's `register(agentic)` is given, and what its tools are. The built-in tools come in here too.

It needs no Django, since other people's extensions run in a process of their own.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from tasks.lib.json_types import JsonObject

Function = Callable[..., object]


@dataclass
class Tool:
    name: str
    description: str
    # The first is the usual one.
    outcomes: Sequence[str]
    # The keys of a step's `with`, and those of them that have no default.
    takes: Sequence[str]
    needs: Sequence[str]
    writes: bool
    repeatable: bool
    is_for_whole_task: bool


class Interruption(Exception):
    def __init__(self, answer: dict[str, object]) -> None:
        self.answer = answer


@dataclass
class Call:
    """A tool's first argument."""

    # The step's name.
    name: str
    # `id`, `title`, `description`, `status`, `priority`, `tags`, `metadata`, `checks` and `met_checks`.
    task: JsonObject
    # For each step: its latest `outcome`, `output` and `exit_code`, and its `visits`.
    steps: dict[str, JsonObject]
    # The path of the folder to work in.
    worktree: str
    visit_id: int
    # Kept from one call to the next, after `wait`.
    state: JsonObject = field(default_factory=dict)

    def wait(self, seconds: float = 30) -> NoReturn:
        """End this call, and have the tool called again after that time or sooner. Meanwhile no worker is held."""
        raise Interruption({"wait": max(float(seconds), 0.5)})

    def park(self, reason: str) -> NoReturn:
        """Hand the task to a person. When they resume it, the tool starts afresh."""
        raise Interruption({"park": str(reason)})


def perform(function: Function, call: Call, arguments: dict[str, str]) -> JsonObject:
    """Call a tool, and return its answer. A tool returns nothing, an outcome, or an outcome and its output."""
    try:
        result = function(call, **arguments)
    except Interruption as interruption:
        return interruption.answer | {"state": call.state}
    outcome, output = result if isinstance(result, tuple) else (result, "")
    return {"outcome": "" if outcome is None else str(outcome), "output": str(output)}


class PluginApi:
    def __init__(self) -> None:
        self.tools: dict[str, Tool] = {}
        self.functions: dict[str, Function] = {}
        # Each has its YAML as `source` or its `fields`, and the `place` in the extension that gave it.
        self.workflows: list[JsonObject] = []

    def tool(
        self,
        name: str | Function = "",
        *,
        outcomes: Sequence[str] = ("passed", "failed"),
        writes: bool = True,
        repeatable: bool = False,
        is_for_whole_task: bool = False,
    ) -> Function:
        """Register the decorated function as a tool.

        Its docstring describes it; later parameters are the step's `with`.
        """

        def register(function: Function) -> Function:
            own = name if isinstance(name, str) and name else function.__name__.replace("_", "-")
            if (
                isinstance(outcomes, str)
                or not outcomes
                or not all(re.fullmatch(r"[\w-]{1,50}", each) for each in outcomes)
            ):
                raise ValueError(f"The outcomes of “{own}” must be a list of words")
            if own in self.tools:
                raise ValueError(f"The tool “{own}” is registered twice")
            parameters = list(inspect.signature(function).parameters.values())[1:]
            takes = [each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
            needs = [each.name for each in parameters if each.name in takes and each.default is each.empty]
            about = (inspect.getdoc(function) or "").partition("\n")[0]
            self.tools[own] = Tool(own, about, list(outcomes), takes, needs, writes, repeatable, is_for_whole_task)
            self.functions[own] = function
            return function

        return register(name) if callable(name) else register

    def workflow(self, source: str = "", **fields: object) -> None:
        """Register a workflow, from its YAML or from the same keys as keywords."""
        caller = inspect.stack(0)[1]
        self.workflows.append({"source": source, "fields": fields, "place": f"{caller.filename}:{caller.lineno}"})
