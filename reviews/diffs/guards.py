"""Changed files that a check's command runs, so that a pass may mean less than it did."""

import re
from pathlib import PurePosixPath

from django.utils.translation import gettext as _

from reviews.diffs.comparisons import Comparison

TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|__snapshots__|e2e|testdata)/|(^|/|[._-])(tests?|spec)([._-][^/]*)$|Tests?\.\w+$"
)
# What each tool reads to know what to do.
CONFIGURATION = {
    r"g?make": r"(GNU)?[Mm]akefile|.*\.mk",
    r"just|task": r"\.?[Jj]ustfile|Taskfile\..*",
    r"np[mx]|yarn|pnpm|bun|jest|vitest|eslint|tsc|playwright": (
        r"package\.json|tsconfig.*\.json|.*\.config\.[cm]?[jt]s|\.eslint.*"
    ),
    r"pytest|tox|nox|ruff|mypy|flake8": (
        r"conftest\.py|pyproject\.toml|setup\.cfg|noxfile\.py|\.flake8|\.?(pytest|tox|mypy|ruff)\.(ini|toml)"
    ),
    r"cargo": r"Cargo\.toml|build\.rs",
    r"gradlew?|mvnw?": r"pom\.xml|.*\.gradle(\.kts)?",
    r"rake|rspec": r"Rakefile|\.rspec",
}


def flag_guards(comparison: Comparison, commands: list[str]) -> None:
    """It goes by names, so it cannot see what a script calls in turn."""
    words = {word.removeprefix("./") for command in commands for word in re.findall(r"[\w./@+-]+", command)}
    named = words | {f"{word.replace('.', '/')}.py" for word in words}
    tools = {PurePosixPath(word).name for word in words}
    read = [files for tool, files in CONFIGURATION.items() if any(re.fullmatch(tool, each) for each in tools)]
    for file in comparison.files if commands else []:
        paths = {file.path, file.old_path}
        if paths & named or any(" " in path and path in command for path in paths for command in commands):
            file.guards = _("A check’s command names it")
        elif any(re.fullmatch(pattern, PurePosixPath(path).name) for pattern in read for path in paths):
            file.guards = _("It configures a check’s tool")
        elif any(map(TEST.search, paths)):
            file.guards = _("It is a test")
