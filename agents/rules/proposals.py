"""Proposes the rule that a gate offers for a command."""

import re

from agents.rules import git_commands, readers
from agents.rules.commands import FILE_WRITERS
from agents.rules.matching import WRAPPERS

# With these, what follows the name is all that matters. A person can still write such a rule.
TOO_WIDE = frozenset(
    {"curl", "wget", "ssh", "scp", "rsync", "nc", "dd", "kill", "pkill", "killall", "chown", "awk", "printf", "tar"}
    | {"export", "source", ".", "set", "alias", "trap", "pushd", "popd", "printenv", "agentic"}
    | FILE_WRITERS
    | WRAPPERS
)
INTERPRETER = re.compile(r"(.*/)?(python[\d.]*|node|ruby|perl|php|bash|sh|zsh)")
WITH_VERBS = frozenset(
    {"git", "gh", "uv", "uvx", "pip", "pip3", "pipx", "poetry", "pdm", "hatch", "conda", "npm", "npx", "pnpm", "yarn"}
    | {"bun", "bunx", "deno", "cargo", "go", "make", "just", "docker", "podman", "kubectl", "helm", "terraform", "mvn"}
    | {"gradle", "dotnet", "bundle", "composer", "mix", "swift", "brew", "apt", "apt-get", "aws", "gcloud", "mise"}
)
# These have verbs of their own.
GROUPS = re.compile(r"(gh|aws|gcloud) .*|uv (pip|tool)|(docker|podman) compose|(npm|pnpm|yarn|bun) (run|exec|dlx)")
NAME = re.compile(r"[\w.][\w./:@+-]*")


def proposal_for(words: list[str]) -> str:
    """Return the first words of a command, as far as they say what it does. Return "" if no rule would be narrow."""
    program = words[0]
    if INTERPRETER.fullmatch(program):
        length = 3 if words[1:2] == ["-m"] else 2
    elif (
        (name := program.rpartition("/")[2]) in TOO_WIDE
        or readers.is_known(name)
        or (name == "git" and (git_commands.is_known("".join(words[1:2])) or words[1:2] == ["config"]))
    ):
        return ""
    else:
        length = 3 if GROUPS.fullmatch(" ".join(words[:2])) else 2 if name in WITH_VERBS else 1
    start = words[:length]
    return " ".join(start) if len(start) == length and NAME.fullmatch(start[-1]) and NAME.fullmatch(program) else ""
