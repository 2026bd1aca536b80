"""Variables in a shell command. Their values go by the environment, so the shell never reads them as code."""

import re
from collections.abc import Mapping
from functools import partial

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

VARIABLE = r"(?<!\$)\{(?P<name>[\w.-]{1,80})\}"
HERE = r"""(?<!<)<<-?[ \t]*(?P<quote>['"\\]?)(?P<word>[A-Za-z_][\w.-]{0,80})['"]?"""
# A variable, the start of a here-document, an escaped character, a quote, a comment, or either end of `$(…)`.
PIECE = re.compile(rf"""{VARIABLE}|\\.|["']|(?<!\S)#|\$\(|\)|\n|(?=<<){HERE}""", re.DOTALL)
# Linux takes 128 KB in one variable.
MAX_VALUE = 30_000
SPELLINGS = {'"': "${{{}}}", "'": "'\"${{{}}}\"'"}


def shell_command(template: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Return the command and its environment. `{title}` is one word, whether it stands bare or in quotes."""
    env: dict[str, str] = {}
    parts, inside, place = [], [""], 0
    documents: list[re.Match[str]] = []

    def filled(found: re.Match[str], quote: str) -> str:
        if found["name"] not in values:
            return found[0]
        env[variable := f"AGENTIC_VALUE_{len(env) + 1}"] = values[found["name"]][:MAX_VALUE]
        return SPELLINGS.get(quote, '"${{{}}}"').format(variable)

    while found := PIECE.search(template, place):
        piece, now = found[0], inside[-1]
        if found["word"] and now not in ("", "$("):  # It only looks like one, and may hold a quote.
            piece = "<<"
        parts += [template[place : found.start()], filled(found, now) if found["name"] else piece]
        place = found.start() + len(piece)
        if found["word"]:
            documents += [found] if piece != "<<" else []
        elif piece[-1] == {"$(": ")", "#": "\n"}.get(now, now) and (len(piece) == 1 or now == "'"):
            inside.pop()
        elif (piece in ("'", '"', "#") and now in ("", "$(")) or (piece == "$(" and now not in ("'", "#")):
            inside.append(piece)
        while documents and piece == "\n" and inside[-1] in ("", "$("):
            body = _body_of(document := documents.pop(0), template, place)
            if document["quote"] and any(each["name"] in values for each in re.finditer(VARIABLE, body)):
                cause = _("The shell fills in nothing after %(start)s; leave out its quotes.")
                raise Invalid(cause % {"start": document[0]})
            parts.append(re.sub(VARIABLE, partial(filled, quote='"'), body))
            place += len(body)
    return "".join([*parts, template[place:]]), env


def _body_of(document: re.Match[str], template: str, start: int) -> str:
    """Return a here-document with its last line. One that never ends is a shift, as in `$((a << b))`."""
    end = re.compile(rf"^\t*{re.escape(document['word'])}$\n?", re.MULTILINE).search(template, start)
    return template[start : end.end()] if end else ""
