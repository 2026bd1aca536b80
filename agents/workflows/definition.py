"""A workflow once it has been read and found valid."""

from dataclasses import asdict, dataclass, field

from tasks.lib.json_types import JsonObject

AGENT, COMMAND, TOOL, GATE, CONDITION, PARALLEL = KINDS = ("agent", "command", "tool", "gate", "condition", "parallel")
# Where `next` may lead besides a step: the workflow's end, a branch's end, and a failure of either.
DONE, JOIN, FAIL = ENDS = ("done", "join", "fail")
PASSED, FAILED, APPROVE, REJECT = "passed", "failed", "approve", "reject"
# The first is the one that a plain `next: step` follows. An agent step names its own, and a tool declares them.
OUTCOMES = {
    AGENT: (DONE,),
    COMMAND: (PASSED, FAILED),
    GATE: (APPROVE, REJECT),
    CONDITION: ("true", "false"),
    PARALLEL: (PASSED, FAILED),
}


@dataclass
class Step:
    name: str
    kind: str
    # Its prompt, command, tool, question or expression.
    text: str = ""
    # Where each outcome leads. The usual one comes first.
    next: dict[str, str] = field(default_factory=dict)
    max_visits: int = 0
    # In seconds.
    timeout: int = 0
    harness: str = ""
    model: str = ""
    permissions: str = ""
    sandbox: str = ""
    arguments: dict[str, str] = field(default_factory=dict)
    branches: list[str] = field(default_factory=list)
    # `all` or `first`.
    join: str = ""
    writes: bool = False
    # Whether the step may be run again, unasked, after it was cut off.
    repeatable: bool = False

    @property
    def is_command(self) -> bool:
        return self.kind == COMMAND


@dataclass
class Definition:
    name: str
    start: str
    steps: dict[str, Step]
    description: str = ""
    # US dollars for each task.
    budget: str = ""
    # Whether the workflow comes with Agentic, and so is not the owner's.
    is_shipped: bool = False

    def as_json(self) -> JsonObject:
        """Return the definition to store. Steps and outcomes are lists, as a database may reorder an object's keys."""
        steps = [asdict(step) | {"next": list(step.next.items())} for step in self.steps.values()]
        return asdict(self) | {"steps": steps}

    @classmethod
    def from_json(cls, data: JsonObject) -> "Definition":
        steps = {each["name"]: Step(**each | {"next": dict(each["next"])}) for each in data["steps"]}
        return cls(**data | {"steps": steps})

    def line_from(self, first: str) -> list[str]:
        """Return `first` and the steps that can follow it, without the branches that they fork."""
        found = [first] if first in self.steps else []
        for name in found:
            found += [
                each
                for each in dict.fromkeys(self.steps[name].next.values())
                if each in self.steps and each not in found
            ]
        return found

    def writes_from(self, first: str) -> bool:
        """Return whether a step from `first` on writes. Not `verify`: it counts only in the task's own worktree."""
        steps = [self.steps[name] for name in self.line_from(first)]
        steps = [step for step in steps if (step.kind, step.text) != (TOOL, "verify")]
        return any(step.writes or any(map(self.writes_from, step.branches)) for step in steps)
