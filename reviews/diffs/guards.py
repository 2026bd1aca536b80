"""Flags the changed files that a check's command runs, since a pass may then mean less than it did."""

import re
from pathlib import PurePosixPath

from django.utils.translation import gettext as _

from reviews.diffs import file_names
from reviews.diffs.comparisons import Comparison

# Each has settings or commands of these tools, among much else.
MANIFESTS = {
    r"g?make": r"(GNU)?[Mm]akefile|.*\.mk",
    r"np[mx]|yarn|pnpm|bun|jest|vitest|eslint|tsc|playwright": r"package\.json",
    r"pytest|tox|nox|ruff|mypy|flake8": r"conftest\.py|pyproject\.toml|setup\.cfg|tox\.ini",
    r"cargo": r"Cargo\.toml|build\.rs",
}


def flag_guards(comparison: Comparison, commands: list[str]) -> None:
    """Note on each file that a check runs why it matters. This goes by names, so it misses what a script calls."""
    words = {word.removeprefix("./") for command in commands for word in re.findall(r"[\w./@+-]+", command)}
    named = words | {f"{word.replace('.', '/')}.py" for word in words}
    tools = {PurePosixPath(word).name for word in words}
    read = [files for tool, files in MANIFESTS.items() if any(re.fullmatch(tool, each) for each in tools)]
    # A package's scripts may call any of these.
    called = {"jest", "vitest", "eslint", "tsc", "playwright"} if tools & {"npm", "yarn", "pnpm", "bun"} else set()
    configuration = file_names.configuration_of(tools | called)
    for file in comparison.files if commands else []:
        paths = {file.path, file.old_path}
        if paths & named or any(" " in path and path in command for path in paths for command in commands):
            file.guards = _("A check’s command names it")
        elif any(map(configuration.search, paths)) or any(
            re.fullmatch(pattern, PurePosixPath(path).name) for pattern in read for path in paths
        ):
            file.guards = _("It configures a check’s tool")
        elif any(map(file_names.is_test, paths)):
            file.guards = _("It is a test")
