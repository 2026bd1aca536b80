"""Changing one member of a JSON file that may have comments, and leaving every other byte as it is."""

import json
import re
from dataclasses import dataclass

TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[{}\[\],:]|[^\s{}\[\],:"'/]+""", re.DOTALL
)


@dataclass
class Member:
    name: str
    start: int
    value_start: int
    end: int
    # After its comma, if it has one.
    comma_end: int = 0


def with_member(text: str, path: list[str], value: object, at: int = 0) -> str:
    """Set the member at `path`, or with None remove it. `text` must be valid, with objects along the path."""
    opening, members = _members(text, at)
    own = next((each for each in reversed(members) if each.name == path[0]), None)
    if own and path[1:]:
        edited = with_member(text, path[1:], value, own.value_start)
        is_emptied = edited != text and re.match(r"\{\s*\}", edited[own.value_start :])
        return with_member(edited, path[:1], None, at) if is_emptied else edited
    if value is None:
        return _without(text, members, own) if own else text
    for name in reversed(path[1:]):
        value = {name: value}
    ending = "\r\n" if "\r\n" in text else "\n"
    outer = _indent_at(text, opening)
    indent = ending + (_indent_at(text, members[0].start) if members else "")
    indent = indent if len(indent) > len(ending + outer) else f"{ending}{outer}  "
    member = f"{json.dumps(path[0])}: {json.dumps(value, indent=indent[len(ending + outer) :])}".replace("\n", indent)
    if own:
        return text[: own.start] + member + text[own.end :]
    return f"{text[: opening + 1]}{indent}{member}{',' if members else ending + outer}{text[opening + 1 :]}"


def _members(text: str, at: int) -> tuple[int, list[Member]]:
    """Return where the first object from `at` on opens, and its members."""
    tokens = (each for each in TOKEN.finditer(text, at) if not each[0].startswith("/"))
    opening, depth, members = next(tokens).start(), 0, list[Member]()
    for token in tokens:
        if not depth and token[0] == "}":
            break
        if not depth and token[0] == ",":
            members[-1].comma_end = token.end()
        elif not depth and (not members or members[-1].comma_end):
            members.append(Member(token[0].strip("\"'"), token.start(), 0, 0))
        elif depth or token[0] != ":":
            members[-1].value_start, members[-1].end = members[-1].value_start or token.start(), token.end()
            depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
    return opening, members


def _without(text: str, members: list[Member], own: Member) -> str:
    before, after = text[: own.start], text[own.comma_end or own.end :]
    if "//" not in before.rstrip().rpartition("\n")[2] or after.lstrip(" \t")[:1] in ("\r", "\n"):
        before = before.rstrip()
    if not own.comma_end and len(members) > 1:
        comma = members[-2].comma_end - 1
        before = before[:comma] + before[comma + 1 :]
    return before + (after.lstrip() if before.endswith("{") and after.lstrip().startswith("}") else after)


def _indent_at(text: str, place: int) -> str:
    line = text[text.rfind("\n", 0, place) + 1 : place]
    return line[: len(line) - len(line.lstrip(" \t"))]
