"""Turns a command template into arguments. It is split before it is filled in, so a value stays one argument."""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import pairwise

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid

PLACEHOLDER = re.compile(r"\{\{ ?(\w*) ?\}\}")
NAMES = ("prompt", "project_path", "branch", "session_id", "handoff_jsonl", "handoff_markdown")
SHELLS = ("sh", "bash", "zsh", "dash", "fish", "ksh")
OPERATORS = re.compile(r"\|\|?|&&?|;|\d?>>?(&\d)?|<")
# Linux takes 128 KB in one argument.
MAX_BYTES = 100_000


def words_of(template: str) -> list[str]:
    try:
        words = shlex.split(PLACEHOLDER.sub(r"{{\1}}", template))
    except ValueError:
        raise Invalid(_("A quotation mark in the command is not closed.")) from None
    if unknown := [name for name in PLACEHOLDER.findall(template) if name not in NAMES]:
        names = ", ".join(f"{{{{{name}}}}}" for name in NAMES)
        raise Invalid(
            _("There is no placeholder “%(name)s”; use one of %(names)s.") % {"name": unknown[0], "names": names}
        )
    if not words or PLACEHOLDER.search(words[0]):
        raise Invalid(_("The command must begin with a program’s name."))
    shell = next((place for place, word in enumerate(words) if os.path.basename(word) in SHELLS), len(words))
    scripts = [word for flag, word in pairwise(words[shell:]) if re.fullmatch(r"-\w*c", flag)][:1]
    if any(map(OPERATORS.fullmatch, words)) or any(map(PLACEHOLDER.search, scripts)):
        example = """sh -c 'claude -p "$1" | tee log' - {{prompt}}"""
        raise Invalid(
            _("No shell reads the command, or a value. To use one, write: %(example)s") % {"example": example}
        )
    return words


def arguments_for(template: str, values: Mapping[str, str]) -> list[str]:
    """Fill in a template's words. With no prompt, the argument that would hold just that is left out."""
    arguments = []
    for word in words_of(template):
        if not values.get("prompt") and re.fullmatch(r"(--[\w-]+=)?\{\{prompt\}\}", word):
            continue
        if missing := [name for name in PLACEHOLDER.findall(word) if name != "prompt" and not values.get(name)]:
            raise Invalid(_("The template needs {{%(name)s}}, which has no value here.") % {"name": missing[0]})
        argument = PLACEHOLDER.sub(lambda found: values.get(found[1], ""), word)
        if "\0" in argument or len(argument.encode(errors="replace")) > MAX_BYTES:
            raise Invalid(_("An argument has at most 100,000 bytes, and no NUL; put a long text in a file."))
        # A program would take these for an option, or for a file to attach.
        arguments.append(f" {argument}" if word.startswith("{{") and argument.startswith(("-", "@")) else argument)
    return arguments
