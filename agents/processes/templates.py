"""Variables in a shell command. Their values go by the environment, so the shell never reads them as code."""

import re
from collections.abc import Mapping

# A variable's name in braces, an escaped character, a quote, a comment, or either end of `$(…)`.
PIECE = re.compile(r"""(?<!\$)\{(?P<name>[\w.-]{1,80})\}|\\.|["']|(?<!\S)#|\$\(|\)|\n""", re.DOTALL)
# Linux takes 128 KB in one variable.
MAX_VALUE = 30_000
SPELLINGS = {'"': "${{{}}}", "'": "'\"${{{}}}\"'"}


def shell_command(template: str, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The command and its environment. `{title}` is one word, whether it stands bare or in either kind of quotes."""
    env: dict[str, str] = {}
    inside = [""]

    def replace(found: re.Match[str]) -> str:
        piece, now = found[0], inside[-1]
        if found["name"] in values:
            env[variable := f"AGENTIC_VALUE_{len(env) + 1}"] = values[found["name"]][:MAX_VALUE]
            return SPELLINGS.get(now, '"${{{}}}"').format(variable)
        if piece[-1] == {"$(": ")", "#": "\n"}.get(now, now) and (len(piece) == 1 or now == "'"):
            inside.pop()
        elif (piece in ("'", '"', "#") and now in ("", "$(")) or (piece == "$(" and now not in ("'", "#")):
            inside.append(piece)
        return piece

    return PIECE.sub(replace, template), env
