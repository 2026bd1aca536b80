"""A plan's proposed tasks, as an agent or a person gives them."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, TypedDict

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.lib.text import storable

MAX_STEPS = 30
# The most entries, and the most characters in each.
LISTS = {"criteria": (10, 2000), "commands": (5, 10_000), "after": (MAX_STEPS, 100)}
TEXTS = {"key": 100, "title": 300, "description": 20_000}


class PlanStep(TypedDict):
    key: str
    title: str
    description: str
    criteria: list[str]
    commands: list[str]
    after: list[str]


def clean_steps(given: object) -> list[PlanStep]:
    if (
        not isinstance(given, list)
        or not 0 < len(given) <= MAX_STEPS
        or not all(isinstance(each, dict) for each in given)
    ):
        raise Invalid(_("A plan has a list of 1 to 30 tasks."))
    steps = [_clean(each, place) for place, each in enumerate(given, 1)]
    by_key = {step["key"]: step for step in steps}
    for step in steps:
        if by_key[step["key"]] is not step:
            raise Invalid(_("Two of the plan’s tasks have the key “%(key)s”.") % step)
        if unknown := [key for key in step["after"] if key not in by_key]:
            raise Invalid(
                _("“%(title)s” comes after “%(key)s”, which the plan does not have.") % {**step, "key": unknown[0]}
            )
    in_order(steps)
    return steps


def in_order(steps: list[PlanStep]) -> list[PlanStep]:
    """Sort the steps so that each comes after those that it waits on."""
    by_key = {step["key"]: step for step in steps}
    try:
        return [by_key[key] for key in TopologicalSorter({step["key"]: step["after"] for step in steps}).static_order()]
    except CycleError as error:
        raise Invalid(
            _("The plan’s tasks wait on each other: %(path)s.") % {"path": " → ".join(error.args[1])}
        ) from None


def outline(goal: str) -> list[PlanStep]:
    """Return the same four phases for any goal."""
    phases = {
        _("Discovery"): (
            _("Read the code and the documents that the goal touches."),
            _("What must change is written down"),
        ),
        _("Preparation"): (
            _("Set up the dependencies, configuration and tests that it needs."),
            _("The project builds with them"),
        ),
        _("Implementation"): (_("Make the change."), _("The goal is met")),
        _("Validation"): (_("Test the result, and update the documentation."), _("The tests pass")),
    }
    line = " ".join(goal.split())
    return clean_steps(
        [
            {
                "title": f"{phase}: {line}"[:200],
                "description": f"{work}\n\n{goal[:10_000]}",
                "criteria": [met],
                "after": [place] if place else [],
            }
            for place, (phase, (work, met)) in enumerate(phases.items())
        ]
    )


def _clean(given: JsonObject, place: int) -> PlanStep:
    if unknown := given.keys() - {*TEXTS, *LISTS, "task_id"}:
        facts = {"place": place, "key": min(unknown)[:100], "known": ", ".join([*TEXTS, *LISTS])}
        raise Invalid(_("Task %(place)s of the plan has “%(key)s”, which is none of: %(known)s.") % facts)
    step: Any = {name: _text(given.get(name), most, name, place) for name, most in TEXTS.items()}
    for name, (count, length) in LISTS.items():
        entries = each if isinstance(each := given.get(name), list) else [each]
        step[name] = list(dict.fromkeys(filter(None, (_text(entry, length, name, place) for entry in entries))))
        if len(step[name]) > count:
            raise Invalid(
                _("Task %(place)s of the plan has over %(count)s “%(name)s”.")
                % {"place": place, "count": count, "name": name}
            )
    if not step["title"]:
        raise Invalid(_("Task %(place)s of the plan has no title.") % {"place": place})
    return step | {"key": step["key"] or str(place), "title": " ".join(step["title"].split())}


def _text(value: object, most: int, name: str, place: int) -> str:
    if isinstance(value, list | dict | bool) or len(text := "" if value is None else str(value).strip()) > most:
        facts = {"place": place, "name": name, "most": most}
        raise Invalid(
            _("In task %(place)s of the plan, “%(name)s” must be text of at most %(most)s characters.") % facts
        )
    return storable(text.replace("\r\n", "\n"))
