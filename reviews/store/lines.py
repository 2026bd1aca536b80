"""Reads and edits YAML keys by their lines, since these files are often invalid YAML, and not ours to reformat."""

import contextlib
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

import yaml

from tasks.lib.text import storable

KEY = re.compile(r"""(?P<lead>[ \t]*(?:-[ \t]+)?)["']?(?P<key>[\w-]+)["']?[ \t]*:(?:[ \t]+(?P<value>.*))?""")
NOTHING = ("", "~", "null", "Null", "NULL")


def lines_of(text: str) -> list[str]:
    """Split a text into lines with their ends. `str.splitlines` would also split at a form feed."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def is_filler(line: str) -> bool:
    return line.strip()[:1] in ("", "#")


def in_utc(moment: datetime) -> str:
    return f"{moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Key:
    name: str
    start: int
    end: int
    # What stands before it on its line, such as a dash.
    lead: str
    first: str


@dataclass
class Block:
    """The keys of one mapping, which has `lines[start:end]`."""

    lines: list[str]
    start: int
    end: int
    keys: list[Key] = field(default_factory=list)

    def __post_init__(self) -> None:
        for place in range(self.start, self.end):
            line = self.lines[place].rstrip()
            found = KEY.fullmatch(line)
            if found and (not self.keys or (len(found["lead"]) <= len(self.keys[0].lead) and "-" not in found["lead"])):
                self.keys.append(Key(found["key"].lower(), place, place + 1, found["lead"], found["value"] or ""))
            elif self.keys and line and (indent_of(line) > len(self.keys[0].lead) or not is_filler(line)):
                self.keys[-1].end = place + 1

    def values(self) -> dict[str, str]:
        return {key.name: storable(self._value(key)) for key in self.keys}

    def edits(self, values: dict[str, str | None]) -> dict[int, str]:
        """Return what replaces each line that changes, to give keys these values. None removes a key."""
        last = self.keys[-1].end - 1 if self.keys else self.start - 1
        ending = next(
            (
                line[len(line.rstrip("\r\n")) :]
                for line in self.lines[max(last - 1, 0) : last + 1][::-1]
                if line[-1] in "\r\n"
            ),
            "\n",
        )
        edits: dict[int, str] = {}
        for key in [each for each in self.keys if each.name in values]:
            edits |= dict.fromkeys(range(key.start, key.end), "")
            if values[key.name] is not None:
                edits[key.start] = f"{key.lead}{key.name}: {values[key.name]}{ending}"
        lead = self.keys[0].lead.replace("-", " ") if self.keys else ""
        present = {key.name for key in self.keys}
        if added := "".join(
            f"{lead}{name}: {value}{ending}" for name, value in values.items() if value and name not in present
        ):
            kept = edits.get(last, self.lines[last])
            edits[last] = kept + (ending if kept[-1:] not in "\r\n" else "") + added
        return edits

    def _value(self, key: Key) -> str:
        more = [line.strip() for line in self.lines[key.start + 1 : key.end]]
        if re.fullmatch(r"[|>][+\d-]*(?:\s+#.*)?", key.first):
            return " ".join(filter(None, more))
        text = " ".join(filter(None, [key.first, *(line for line in more if not line.startswith("#"))]))
        if text[:1] in ("'", '"'):
            with contextlib.suppress(yaml.YAMLError, ValueError):
                if isinstance(quoted := yaml.load(text, yaml.BaseLoader), str):
                    return quoted.strip()
        if key.name not in ("title", "description"):
            text = re.sub(r"(?:^|\s)#.*", "", text).strip()
        return "" if text in NOTHING else text


def with_edits(lines: list[str], edits: dict[int, str]) -> str:
    return "".join(edits.get(place, line) for place, line in enumerate(lines))
