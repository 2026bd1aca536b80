"""What a row of the table of toolchains is made of."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from agents.toolchains.files import ProjectFiles

SETUP, TESTS, LINT, TYPES = "setup", "tests", "lint", "types"


@dataclass(frozen=True)
class Command:
    """A shell command to run in a project's folder."""

    purpose: str
    text: str
    # The file that it was read from.
    source: str


@dataclass(frozen=True)
class Toolchain:
    name: str
    # Of the rows with one language, a folder takes the first that fits it and is installed.
    language: str
    program: str
    # Names the file by which a folder is known to use it, or nothing.
    recognise: Callable[[ProjectFiles], str]
    # Of several checks with one purpose, the later ones are tried only if the earlier ones are no good.
    commands: Callable[[ProjectFiles], Iterable[Command]]
    # Patterns of the files that its setup reads. When one changes, the setup runs again.
    inputs: tuple[str, ...] = ()
    # With one of these, a folder inside a project of the same language is a project of its own.
    lockfiles: tuple[str, ...] = ()
    # Whether its setup and checks cover the projects in the folders below.
    has_workspace: Callable[[ProjectFiles], bool] = lambda files: False
    # Variables that each name a cache folder.
    cache_variables: tuple[str, ...] = ()
    # Caches that must keep their usual place. In a sandbox, the worktree's own are mounted there.
    cache_folders: tuple[str, ...] = ()
    # The user's files that name registries. A sandbox gets a copy.
    settings: tuple[str, ...] = ()
    # The public hosts that it downloads from. A sandbox may connect to them.
    hosts: tuple[str, ...] = ()
    # Whether it can stand in for an earlier row of its language that is not installed.
    is_fallback: bool = False


def has(*names: str) -> Callable[[ProjectFiles], str]:
    return lambda files: files.first(*names)
