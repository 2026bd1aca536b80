"""Finds the parts of a Makefile that making some targets depends on. Nothing is run."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

ASSIGNMENT = re.compile(r"((?:(?:export|override)\s+)*)(?:define\s+([\w.-]+)|([\w.-]+)\s*[:+?!]*=\s*(.*))")
RULE = re.compile(r"([^:=\t][^:=]*?)\s*::?(?!=)(.*)")
REFERENCE = re.compile(r"\$[({](?:call\s+)?([\w.-]+)|\$(\w)")
# Make, its built-in rules or the commands' environment read these with no reference to them.
ALWAYS_READ = re.compile(
    r"\.\w+|SHELL|MAKE\w*|V?PATH|CC|CXX|\w*FLAGS|LDLIBS|(PYTHON|PYTEST_|NODE_)\w+|CI|HOME|BASH_ENV"
)
# An assignment that changes files as the Makefile is read.
WRITES = re.compile(
    r"(\$[({](shell|file|eval)\b|!=).*(>(?! *(/dev/null|&))|\b(rm|cp|mv|ln|touch|tee|sed -i|checkout)\b)"
)
MOST_DEPTH = 10


@dataclass
class Entry:
    """A rule with its recipe, an assignment or a directive."""

    path: str
    lines: list[str]
    # The conditionals around it.
    conditions: list[str]
    targets: list[str] = field(default_factory=list)
    prerequisites: str = ""

    @property
    def text(self) -> str:
        return "\n".join([*self.conditions, *self.lines])


class Makefile:
    """A parsed Makefile with its includes. `read` gives a file's text by the Makefile's name for it, or None."""

    def __init__(self, name: str, read: Callable[[str], str | None]) -> None:
        self._read, self._seen = read, set[str]()
        self.rules: list[Entry] = []
        self.variables: dict[str, list[Entry]] = defaultdict(list)
        self.values: dict[str, str] = defaultdict(str, MAKE="make")
        self.directives: list[Entry] = []
        self.phony: set[str] = set()
        self._parse(name)

    def reached(self, goals: list[str]) -> tuple[list[Entry], set[str]]:
        """Return the entries that making `goals` reads, and the targets that it makes."""
        by_target: dict[str, list[Entry]] = defaultdict(list)
        for rule in self.rules:
            for target in self.expand(" ".join(rule.targets)).split():
                # Special targets and patterns may apply to anything.
                by_target["" if re.search(r"^\.[A-Z_]+$|^\.\w(\.\w)?$|[%$]", target) else target].append(rule)
        default = self.values[".DEFAULT_GOAL"].split() or [each for each in by_target if each][:1]
        waiting, targets, entries = ["", *self._seen, *(goals or default)], set[str](), list(self.directives)
        while waiting:
            if (target := waiting.pop()) not in targets:
                targets.add(target)
                entries += by_target[target]
                waiting += [word for rule in by_target[target] for word in self.expand(rule.prerequisites).split()]
        exports_all = any(each.lines[0].strip(": ") in ("export", ".EXPORT_ALL_VARIABLES") for each in entries)
        waiting = [name for name in self.variables if exports_all or ALWAYS_READ.fullmatch(name)]
        waiting += [name for each in entries for name in _names_in(each)]
        names: set[str] = set()
        while waiting:
            if (name := waiting.pop()) not in names:
                names.add(name)
                entries += self.variables[name]
                waiting += [other for each in self.variables[name] for other in _names_in(each)]
        return entries, targets - {"", *self._seen}

    def commands(self, entries: Iterable[Entry]) -> Iterator[str]:
        for entry in entries:
            for line in entry.lines[1:] if entry.targets else []:
                yield self.expand(line).lstrip("\t @+-").replace("$$", "$")

    def expand(self, text: str) -> str:
        """Fill in the plain variables."""
        for _depth in range(MOST_DEPTH):
            filled = re.sub(r"\$[({](?:call\s+)?([\w.-]+)(?:,[^()]*)?[)}]", lambda name: self.values[name[1]], text)
            if filled == text or len(filled) > 100_000:
                break
            text = filled
        return text

    def _parse(self, path: str) -> None:
        self._seen.add(path)
        lines = iter(re.sub(r"[ \t]*\\\n\s*", " ", self._read(path) or "").splitlines())
        conditions: list[str] = []
        rule: Entry | None = None
        for raw in lines:
            line = re.sub(r"(?<!\\)#.*", "", raw).strip()
            if not line:
                continue
            entry = Entry(path, [line], list(conditions))
            if raw.startswith("\t") and rule:
                rule.lines.append(raw.rstrip())
            elif keyword := re.match(r"(ifn?eq|ifn?def|else|endif)\b", line):
                outer = conditions if keyword[1].startswith("if") else conditions[:-1]
                conditions = outer if keyword[1] == "endif" else [*outer, " ".join([*conditions[len(outer) :], line])]
                if rule:  # It may choose among the lines of the recipe.
                    rule.conditions.append(f"{len(rule.lines)}: {line}")
            elif assignment := ASSIGNMENT.match(line):
                entry.lines += iter(lambda: next(lines, "endef").strip(), "endef") if assignment[2] else []
                self._assign(entry, assignment[2] or assignment[3], assignment[4] or "\n".join(entry.lines[1:]))
                self.directives += [entry] * bool("export" in assignment[1] or WRITES.search(line))
                rule = None
            elif included := re.match(r"[-s]?include\s+(.*)", line):
                self._include(entry, self.expand(included[1]).split())
            elif (header := RULE.match(line)) and not line.startswith(("$(eval", "$(foreach", "$(shell")):
                rule = self._add_rule(entry, header[1].split(), header[2])
            else:
                self.directives.append(entry)

    def _assign(self, entry: Entry, name: str, value: str) -> None:
        self.variables[name].append(entry)
        is_added = re.match(r"[^=]*\+=", entry.lines[0])
        self.values[name] = f"{self.values[name]} {value}" if is_added else value

    def _include(self, entry: Entry, patterns: list[str]) -> None:
        for name in patterns:
            if self._read(name) is None:
                self.directives.append(entry)
            elif name not in self._seen:
                self._parse(name)

    def _add_rule(self, entry: Entry, targets: list[str], rest: str) -> Entry:
        entry.targets, (entry.prerequisites, _semicolon, command) = targets, rest.partition(";")
        entry.lines += [command] * bool(command)
        if targets == [".PHONY"]:
            self.phony.update(self.expand(rest).split())
        else:
            self.rules.append(entry)
        return entry


def _names_in(entry: Entry) -> list[str]:
    named = re.findall(r"\b(?:ifn?def|export)\s+([\w. -]+)", entry.text)
    return [long or short for long, short in REFERENCE.findall(entry.text)] + " ".join(named).split()
