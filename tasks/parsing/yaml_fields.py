"""Reads YAML as text with line numbers. No type is guessed, so `command: true` and the outcome `no` stay words."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

import yaml
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

MAX_SOURCE = 200_000
MAX_PROBLEMS = 30
MERGE = "tag:yaml.org,2002:merge"
NOTHING = "tag:yaml.org,2002:null"


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    cause: str

    def __str__(self) -> str:
        return _("Line %(line)s: %(cause)s") % {"line": self.line, "cause": self.cause}


class Unusable(Invalid):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = sorted(set(problems))[:MAX_PROBLEMS]
        super().__init__("\n".join(map(str, self.problems)))


@dataclass
class Field:
    line: int
    node: yaml.Node | None


def root_of(source: str) -> Field:
    if len(source) > MAX_SOURCE:
        raise Unusable([Problem(1, _("It may have at most 200,000 characters."))])
    try:
        return Field(1, yaml.compose(source, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        problem = _not_yaml(error, source)
    except yaml.reader.ReaderError as error:
        cause = _("It holds the control character U+%(code)04X; remove that.") % {"code": error.character}
        problem = Problem(source.count("\n", 0, error.position) + 1, cause)
    except RecursionError:
        problem = Problem(1, _("It is nested too deeply."))
    raise Unusable([problem])


def _not_yaml(error: yaml.MarkedYAMLError, source: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    cause = " ".join(filter(None, [error.context, error.problem]))
    if error.context_mark and error.context_mark.line + 1 != line:
        cause += _("; it begins on line %(line)s") % {"line": error.context_mark.line + 1}
    if "\\t" in cause:
        advice = _("Use spaces there, not a tab.")
    else:
        advice = _("Check the indentation, and put quotes around text that holds “: ”, “?” or a bracket.")
    return Problem(line, _("This is not valid YAML (%(cause)s).") % {"cause": cause} + " " + advice)


def with_hint(cause: str, typed: str, known: Collection[str]) -> str:
    if close := get_close_matches(typed.lower(), list(known), 1):
        return cause + " " + _("Did you mean “%(name)s”?") % {"name": close[0]}
    return cause + " " + _("There are: %(names)s.") % {"names": ", ".join(list(known)[:20])} if known else cause


class Reader:
    """Reads values from YAML nodes. It notes each problem and goes on, so that all are reported at once."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def complain(self, field: Field, cause: str, **facts: object) -> None:
        self.problems.append(Problem(field.line, cause % facts if facts else cause))

    def mapping(self, field: Field, name: str, may_merge: bool = True) -> dict[str, Field]:
        if not isinstance(field.node, yaml.MappingNode):
            self.complain(field, _("“%(name)s” takes lines of “key: value”."), name=name)
            return {}
        own: dict[str, Field] = {}
        merged: dict[str, Field] = {}
        for key, value in field.node.value:
            entry = Field(key.start_mark.line + 1, value)
            if key.tag == MERGE and may_merge:
                merged |= self.mapping(entry, "<<", may_merge=False)
            elif (word := self.text(Field(entry.line, key), name)) in own:
                cause = _("“%(name)s” is given twice; the first is on line %(line)s.")
                self.complain(entry, cause, name=word, line=own[word].line)
            else:
                own[word] = entry
        return merged | own

    def text(self, field: Field | None, name: str) -> str:
        if field is None:
            return ""
        if not isinstance(field.node, yaml.ScalarNode):
            self.complain(field, _("“%(name)s” takes text; put it in quotes if it begins with a bracket."), name=name)
            return "?"
        if not field.node.tag.startswith("tag:yaml.org"):
            self.complain(field, _("YAML reads “!” as a tag; put the text of “%(name)s” in quotes."), name=name)
        end = field.node.end_mark
        rest = (end.buffer or "")[end.pointer : (end.pointer or 0) + 100]
        if not field.node.style and re.match(r" +#[^\s#]", rest):
            self.complain(field, _("YAML drops the rest of a line from “ #”; put “%(name)s” in quotes."), name=name)
        if any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in field.node.value):
            self.complain(field, _("“%(name)s” holds an escape that is no character."), name=name)
            return "?"
        return "" if field.node.tag == NOTHING else field.node.value.strip()

    def words(self, field: Field, name: str) -> list[str]:
        if not isinstance(field.node, yaml.SequenceNode):
            self.complain(field, _("“%(name)s” takes a list, such as [lint, test]."), name=name)
            return []
        return [self.text(Field(each.start_mark.line + 1, each), name) for each in field.node.value]

    def only(self, fields: dict[str, Field], known: Collection[str], where: str) -> None:
        for key in [each for each in fields if each not in known][:MAX_PROBLEMS]:
            cause = _("%(where)s has no key “%(key)s”.") % {"where": where, "key": key}
            self.complain(fields[key], with_hint(cause, key, known))
