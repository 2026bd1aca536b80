"""A rule as it is matched, whether it is stored here or in an agent's own settings."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fnmatch import fnmatchcase

from django.db import models
from django.utils.translation import gettext_lazy as _

from agents.acp import shell

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
# Each runs the command that its arguments name.
WRAPPERS = frozenset(
    {"sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nice", "nohup", "stdbuf", "setsid"}
    | {"xargs", "find", "watch", "eval", *shell.SHELLS}
)
MOST_WRAPPED, DEEPEST = 30, 3
# Stands for a space inside a word, so that no word passes for two.
INNER_SPACE = "\0"


class Decision(models.TextChoices):
    """The strictest comes first."""

    DENY = "deny", _("Deny")
    ASK = "ask", _("Ask")
    ALLOW = "allow", _("Allow")


class Subject(Enum):
    COMMAND = auto()
    # These two match a full path.
    READ = auto()
    EDIT = auto()
    HOST = auto()
    # `server/tool` for an MCP server's, or `web-search`.
    TOOL = auto()


@dataclass(frozen=True)
class Rule:
    decision: Decision
    subject: Subject
    # `*` stands for any text. A command's last ` *` also stands for none.
    pattern: str
    # The file that it is in, if it is not one of Agentic's.
    source: str = ""
    # Gemini's kind of pattern, which is searched for in the call's JSON.
    regex: re.Pattern[str] | None = None

    @classmethod
    def for_command(cls, decision: Decision, text: str, source: str = "") -> "Rule":
        try:
            words = shlex.split(text)
        except ValueError:
            words = text.split()
        return cls(decision, Subject.COMMAND, line_of(words), source)

    def __str__(self) -> str:
        return re.sub(r" \*$", " …", self.pattern).replace(INNER_SPACE, " ")

    @property
    def is_blanket(self) -> bool:
        return not self.pattern.strip("* ")

    def matches(self, subject: Subject, value: str) -> bool:
        if self.regex:
            call = json.dumps({"command": value.replace(INNER_SPACE, " ")}, separators=(",", ":"))
            return subject == self.subject and bool(self.regex.search(call))
        pattern = re.sub(r"[\[?]", r"[\g<0>]", self.pattern)
        is_bare = subject == Subject.COMMAND and pattern.endswith(" *") and fnmatchcase(value, pattern[:-2])
        return subject == self.subject and (is_bare or fnmatchcase(value, pattern))


def line_of(words: Iterable[str]) -> str:
    return " ".join(each.replace(" ", INNER_SPACE) for each in words)


def strictest_first(rules: Iterable[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda each: (Decision.values.index(each.decision), each.is_blanket))


def disguises_of(words: list[str], depth: int = 0) -> Iterator[list[str]]:
    """Yield what else a command may amount to: without its variables, its folder, git's options or a wrapper."""
    while words and ASSIGNMENT.match(words[0]):
        words = words[1:]
    if not words:
        return
    program, *arguments = os.path.basename(words[0]), *words[1:]
    while program == "git" and arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    yield [program, *arguments]
    for index, word in enumerate(arguments[:MOST_WRAPPED] if program in WRAPPERS and depth < DEEPEST else []):
        if " " in word:
            for inner in shell.parse(word).commands:
                yield from disguises_of([each.text for each in inner], depth + 1)
        else:
            yield from disguises_of(arguments[index:], DEEPEST)
