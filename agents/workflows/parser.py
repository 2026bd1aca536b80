"""Reading a workflow's YAML. Each problem names its line and its cause."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal
from difflib import get_close_matches

import yaml
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agents.acp.policy import Policy
from agents.sandbox.choice import Choice
from agents.workflows import conditions
from agents.workflows.definition import (
    AGENT,
    COMMAND,
    CONDITION,
    DONE,
    ENDS,
    GATE,
    JOIN,
    KINDS,
    OUTCOMES,
    PARALLEL,
    TOOL,
    Definition,
    Step,
)
from agents.workflows.extensions.plugin_api import Tool
from agents.workflows.shape import faults_of
from tasks.parsing.yaml_fields import Field, Problem, Reader, Unusable, root_of, with_hint

MAX_STEPS = 200
MAX_VISITS = 1000
WEEK = 7 * 24 * 3600
NAME = re.compile(r"[^\W_][\w-]{0,49}")
DURATION = re.compile(r"(\d{1,7}(?:\.\d{1,3})?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|)")
RESULT = re.compile(r"(?<!\$)\{steps\.([\w-]{1,80})\.(\w{1,80})\}")
SWITCH = {"true": "true", "yes": "true", "false": "false", "no": "false"}
KEYS = {
    AGENT: ("harness", "model", "permissions", "sandbox", "timeout"),
    COMMAND: ("sandbox", "timeout", "writes", "repeatable"),
    TOOL: ("with", "timeout", "repeatable"),
    GATE: (),
    CONDITION: (),
    PARALLEL: ("join",),
}


def parse(source: str, tools: Mapping[str, Tool], harnesses: Collection[str]) -> Definition:
    return Parser(tools, harnesses).read(root_of(source))


class Parser(Reader):
    def __init__(self, tools: Mapping[str, Tool], harnesses: Collection[str]) -> None:
        super().__init__()
        self.tools, self.harnesses = tools, harnesses
        self.steps: dict[str, Field] = {}

    def read(self, root: Field) -> Definition:
        if not isinstance(root.node, yaml.MappingNode):
            raise Unusable([Problem(1, _("A workflow has a “name” and “steps”."))])
        top = self.mapping(root, "workflow")
        self.only(top, ("name", "description", "start", "budget", "steps"), _("A workflow"))
        self.steps = self.mapping(top["steps"], "steps") if "steps" in top else {}
        if not 0 < len(self.steps) <= MAX_STEPS:
            raise Unusable([*self.problems, Problem(top.get("steps", root).line, _("Give 1 to 200 “steps”."))])
        start = self.text(top.get("start"), "start") or next(iter(self.steps))
        self._require_step(top.get("start", root), start)
        definition = Definition(
            name=self._name(top.get("name", root), self.text(top.get("name"), "name")),
            description=self.text(top.get("description"), "description"),
            budget=self._budget(top["budget"]) if "budget" in top else "",
            start=start,
            steps={name: self._step(name, field) for name, field in self.steps.items()},
        )
        if not self.problems:  # Else one slip of the pen would also make steps unreachable.
            _end_open_steps(definition)
            self._compared_outcomes(definition)
            self.problems += [Problem(self.steps[name].line, why) for name, why in faults_of(definition, self.tools)]
        if self.problems:
            raise Unusable(self.problems)
        return definition

    def _step(self, name: str, field: Field) -> Step:
        if self._name(field, name).lower() in ENDS:
            self.complain(field, _("“%(name)s” is kept for “next”; give the step another name."), name=name)
        keys = self.mapping(field, name)
        if len(kinds := [kind for kind in KINDS if kind in keys]) != 1:
            for key in [] if kinds else [each for each in keys if get_close_matches(each.lower(), KINDS)][:1]:
                self._unknown(keys[key], _("There is no kind of step “%(name)s”."), key, KINDS)
                return Step(name, GATE)
            cause = _("The step “%(name)s” needs exactly one of: %(kinds)s.")
            self.complain(field, cause, name=name, kinds=", ".join(KINDS))
            return Step(name, GATE)
        step = Step(name, kind := kinds[0])
        self.only(keys, (kind, "next", "max_visits", *KEYS[kind]), _("A step of the kind “%(kind)s”") % {"kind": kind})
        if kind != PARALLEL and not (text := self.text(keys[kind], kind)):
            self.complain(keys[kind], _("“%(name)s” is empty."), name=kind)
            return step
        step.text = "" if kind == PARALLEL else text
        step.max_visits = self._visits(keys["max_visits"]) if "max_visits" in keys else 0
        step.timeout = self._seconds(keys["timeout"]) if "timeout" in keys else 0
        step.sandbox = self._sandbox(keys["sandbox"]) if "sandbox" in keys else ""
        step.repeatable = self._switch(keys, "repeatable", False)
        step.writes = kind == COMMAND and self._switch(keys, "writes", True)
        tool = self._tool(step, keys) if kind == TOOL else None
        step.next = self._edges(step, keys.get("next"), tool.outcomes if tool else OUTCOMES.get(kind, ()))
        self._variables(step, keys)
        if kind == AGENT:
            self._agent(step, keys)
        elif kind == PARALLEL:
            self._parallel(step, keys)
        elif kind == CONDITION:
            if fault := conditions.fault_in(step.text, self.steps):
                self.complain(keys[kind], fault)
            if len(step.next) < 2:
                self.complain(keys.get("next", field), _("A condition needs “next: {true: …, false: …}”."))
        return step

    def _variables(self, step: Step, keys: dict[str, Field]) -> None:
        for field, text in ((keys[step.kind], step.text), (keys.get("with"), " ".join(step.arguments.values()))):
            for name, fact in RESULT.findall(text)[:100] if field else []:
                assert field
                self._require_step(field, name)
                if fact not in conditions.STEP_FACTS:
                    self._unknown(field, _("A step has no “%(name)s”."), fact, conditions.STEP_FACTS)

    def _compared_outcomes(self, definition: Definition) -> None:
        for step in [each for each in definition.steps.values() if each.kind == CONDITION]:
            for name, word in conditions.compared_outcomes(step.text):
                if word not in (known := definition.steps[name].next):
                    cause = _("No step follows the outcome “%(name)s” of that step, so this never holds.")
                    self._unknown(self.steps[step.name], cause, word, known)

    def _agent(self, step: Step, keys: dict[str, Field]) -> None:
        step.harness, step.model = self.text(keys.get("harness"), "harness"), self.text(keys.get("model"), "model")
        step.permissions = self.text(keys.get("permissions"), "permissions").lower()
        step.writes = step.permissions != Policy.READ
        if step.harness and step.harness not in self.harnesses:
            self._unknown(keys["harness"], _("There is no harness “%(name)s”."), step.harness, self.harnesses)
        if step.permissions and step.permissions not in Policy.values:
            self._unknown(keys["permissions"], _("There is no policy “%(name)s”."), step.permissions, Policy.values)
        if not step.writes and len(step.next) > 1:
            self.complain(keys["permissions"], _("An agent that may only read cannot name an outcome; use “edits”."))

    def _tool(self, step: Step, keys: dict[str, Field]) -> Tool | None:
        if not (tool := self.tools.get(step.text)):
            self._unknown(keys[TOOL], _("There is no tool “%(name)s”."), step.text, self.tools)
            return None
        given = self.mapping(keys["with"], "with") if "with" in keys else {}
        self.only(given, tool.takes, _("The tool “%(name)s”") % {"name": tool.name})
        if missing := [each for each in tool.needs if each not in given]:
            self.complain(keys[TOOL], _("“%(name)s” needs “with: {%(key)s: …}”."), name=tool.name, key=missing[0])
        step.arguments = {name: self.text(field, name) for name, field in given.items()}
        step.writes, step.repeatable = tool.writes, step.repeatable or tool.repeatable
        return tool

    def _parallel(self, step: Step, keys: dict[str, Field]) -> None:
        step.branches = self.words(keys[PARALLEL], PARALLEL)
        if not 2 <= len(set(step.branches)) == len(step.branches) <= 20:
            self.complain(keys[PARALLEL], _("“parallel” takes 2 to 20 different steps, each the first of a branch."))
        for name in step.branches[:20]:
            self._require_step(keys[PARALLEL], name)
        step.join = self.text(keys.get("join"), "join").lower().removeprefix("wait-").removesuffix("-success")
        if step.join not in ("all", "first"):
            cause = _("“%(name)s” is a fork without a join; add “join: all” or “join: first”.")
            self.complain(keys.get("join", keys[PARALLEL]), cause, name=step.name)

    def _edges(self, step: Step, field: Field | None, outcomes: Collection[str]) -> dict[str, str]:
        """Read where each outcome leads. A step with no `next` gets a blank target, which `_end_open_steps` fills."""
        if field is None:
            return dict.fromkeys(list(outcomes)[:1], "")
        is_plain = isinstance(field.node, yaml.ScalarNode)
        given = {next(iter(outcomes), "?"): field} if is_plain else self.mapping(field, "next")
        if not given:
            self.complain(field, _("“next” takes a step, or a step for each outcome."))
        edges = {}
        for typed, target in given.items():
            outcome = SWITCH.get(typed.lower(), typed) if step.kind == CONDITION else typed
            if step.kind == AGENT:
                self._name(target, outcome)
            elif outcomes and outcome not in outcomes:
                self._unknown(target, _("This step has no outcome “%(name)s”."), outcome, outcomes)
            edges[outcome] = self.text(target, "next")
            self._require_step(target, edges[outcome], *ENDS)
        usual = next(iter(outcomes), "")
        if step.kind not in (AGENT, CONDITION) and edges and edges.keys() <= {*outcomes} - {usual}:
            self.complain(field, _("“next” needs a step for “%(name)s” too, such as “done”."), name=usual)
        return edges if step.kind == AGENT else {each: edges[each] for each in outcomes if each in edges}

    def _require_step(self, field: Field, name: str, *others: str) -> None:
        if name not in (*self.steps, *others):
            self._unknown(field, _("There is no step “%(name)s”."), name, [*self.steps, *others[:1]])

    def _unknown(self, field: Field, cause: str, typed: str, known: Collection[str]) -> None:
        if len(self.problems) < 100:  # Looking for a near name is the slow part.
            self.complain(field, with_hint(cause % {"name": typed[:100]}, typed[:100], known))

    def _name(self, field: Field, name: str) -> str:
        if not NAME.fullmatch(name):
            cause = _("“%(name)s” cannot be a name; use up to 50 letters, digits, “-” and “_”.")
            self.complain(field, cause % {"name": name[:100]} if name else _("Give a “name”."))
        return name

    def _visits(self, field: Field) -> int:
        if (text := self.text(field, "max_visits")).isdecimal() and 1 <= int(text[:9]) <= MAX_VISITS:
            return int(text)
        self.complain(field, _("“max_visits” takes a whole number from 1 to 1000."))
        return 1

    def _seconds(self, field: Field) -> int:
        found = DURATION.fullmatch(self.text(field, "timeout").lower())
        seconds = round(float(found[1]) * {"m": 60, "h": 3600}.get(found[2][:1], 1)) if found else 0
        if not 1 <= seconds <= WEEK:
            self.complain(field, _("“timeout” takes a time from 1s to 168h, such as 90s, 20m or 2h."))
        return seconds

    def _sandbox(self, field: Field) -> str:
        try:
            return str(Choice.parse(self.text(field, "sandbox")))
        except ValidationError as error:
            self.complain(field, _("“sandbox” cannot be used. %(why)s"), why=error.messages[0])
            return ""

    def _switch(self, keys: dict[str, Field], name: str, default: bool) -> bool:
        if name in keys and self.text(keys[name], name).lower() not in SWITCH:
            self.complain(keys[name], _("“%(name)s” takes true or false."), name=name)
        return SWITCH.get(self.text(keys.get(name), name).lower(), str(default).lower()) == "true"

    def _budget(self, field: Field) -> str:
        text = self.text(field, "budget").removeprefix("$")
        if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]{1,2})?", text) or not Decimal(text):
            self.complain(field, _("“budget” takes US dollars, such as 5 or 2.50."))
        return text


def _end_open_steps(definition: Definition) -> None:
    """Have each step with no `next` end its line: the workflow, or its parallel branch."""
    main = definition.line_from(definition.start)
    for name, step in definition.steps.items():
        step.next = {outcome: target or (DONE if name in main else JOIN) for outcome, target in step.next.items()}
