"""A condition's expression. simpleeval computes it, over plain facts and nothing of the app."""

import ast
from collections.abc import Collection, Iterator, Mapping

import simpleeval
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused

MAX_LENGTH = 2000
CONSTANTS = {"true": True, "false": False, "null": None}
FUNCTIONS = {"len": len, "int": int, "float": float, "str": str}
TASK_FACTS = ("id", "title", "description", "status", "priority", "tags", "metadata", "checks", "met_checks")
STEP_FACTS = ("outcome", "output", "exit_code", "visits")
NAMES = ("task", "steps", "cost", *CONSTANTS, *FUNCTIONS)
REFUSED = (ast.Lambda, ast.NamedExpr, ast.Await, ast.Yield, ast.comprehension, ast.JoinedStr, ast.Starred)


class Facts:
    """Values to read by dot or by index, null where there is none. A dict would hide a step named “update”."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> object:
        value = self._values.get(name)
        return Facts(value) if isinstance(value, dict) else value

    __getattr__ = __getitem__

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


def holds(expression: str, facts: Mapping[str, object]) -> bool:
    names = {name: Facts(facts)[name] for name in facts} | CONSTANTS
    try:
        return bool(simpleeval.EvalWithCompoundTypes(names=names, functions=dict(FUNCTIONS)).eval(f"({expression}\n)"))
    except Exception as error:  # Whatever Python says of the operands.
        raise Refused(_("Its condition cannot be computed: %(cause)s.") % {"cause": str(error)[:300]}) from None


def fault_in(expression: str, steps: Collection[str]) -> str:
    try:
        if len(expression) > MAX_LENGTH:
            return _("A condition has at most 2,000 characters.")
        nodes = list(ast.walk(ast.parse(f"({expression}\n)", mode="eval")))
    except (SyntaxError, RecursionError, MemoryError):
        return _("The condition cannot be read; write it as in Python, with ==, and, or, not and in.")
    if name := next((each for each in steps if "-" in each and f"steps.{each}" in expression), ""):
        return _("A “-” subtracts; write steps['%(name)s'].") % {"name": name}
    return next(filter(None, (_fault_at(node, steps) for node in nodes)), "")


def compared_outcomes(expression: str) -> Iterator[tuple[str, str]]:
    """Yield each step and word of `steps.NAME.outcome == 'word'`, in a condition that has no fault."""
    for node in ast.walk(ast.parse(f"({expression}\n)", mode="eval")):
        match node:
            case ast.Compare(left, [ast.Eq()], [ast.Constant(str(word))]) if _access(left)[0] == "outcome":
                name, owner = _access(_access(left)[1])
                if isinstance(owner, ast.Name) and owner.id == "steps":
                    yield name, word


def _fault_at(node: ast.AST, steps: Collection[str]) -> str:
    name, owner = _access(node)
    if isinstance(node, REFUSED) or (isinstance(node, ast.Attribute) and name.startswith("_")):
        return _("A condition can only compare and combine values.")
    known: Collection[str]
    if isinstance(node, ast.Name):
        name, known = node.id, NAMES
    elif isinstance(owner, ast.Name) and owner.id in ("task", "steps"):
        known = TASK_FACTS if owner.id == "task" else steps
    elif isinstance(outer := _access(owner)[1], ast.Name) and outer.id == "steps":
        known = STEP_FACTS
    else:
        return ""
    cause = _("A condition does not know “%(name)s” there; it knows: %(known)s. Put text in quotes.")
    return "" if name in known else cause % {"name": name, "known": ", ".join(known)}


def _access(node: ast.AST | None) -> tuple[str, ast.AST | None]:
    """Return the name that a node reads by dot or by index, and what it reads that from."""
    if isinstance(node, ast.Attribute):
        return node.attr, node.value
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return str(node.slice.value), node.value
    return "", None
