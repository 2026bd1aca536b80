"""Which submodules a tree has, and which repository on this disk has a submodule's commit."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tasks.lib.git import GITLINK, OFFLINE, ask_git, git
from tasks.lib.git_dirs import common_dir_of, git_dir_of, has_repository
from tasks.lib.git_memory import remembered
from tasks.lib.git_store import seeing_store


@dataclass(frozen=True)
class Link:
    path: str
    commit: str
    # Its name in `.gitmodules`. Blank for a repository that was committed without being made a submodule.
    name: str


def commits_in(folder: str, tree: str, env: dict[str, str] | None = None) -> dict[str, str]:
    """Return the path and commit of each submodule in a tree."""
    return _commits_in(folder, tree, **env or {})


@remembered
def _commits_in(folder: str, tree: str, **env: str) -> dict[str, str]:
    listing = git(folder, "ls-tree", "-r", "-d", "-z", "--full-tree", tree, env=env)
    entries = (entry.partition("\t") for entry in listing.split("\0"))
    return {path: facts.split()[2] for facts, _tab, path in entries if facts.startswith(GITLINK)}


def links_in(folder: str, tree: str) -> list[Link]:
    """Return the tree's submodules that lie inside `folder`, with their names."""
    if not (commits := commits_in(folder, tree, OFFLINE)):
        return []
    asked = ("config", "-z", "--blob", f"{tree}:.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (
        entry.partition("\n") for entry in ask_git(folder, *asked, env=OFFLINE | seeing_store(folder)).split("\0")
    )
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _break, path in entries}
    return [
        Link(path, commit, name if _stays_inside(name := names.get(path, "")) else "")
        for path, commit in commits.items()
        if _stays_inside(path) and os.path.realpath(f"{folder}/{path}") == f"{os.path.realpath(folder)}/{path}"
    ]


def is_filled(folder: str | Path, path: str) -> bool:
    return os.path.exists(f"{folder}/{path}/.git")


def sources_of(link: Link, parents: Iterable[str | Path]) -> list[Path]:
    """Return where `parents` keep that submodule. Git also keeps one that their present branch does not have."""
    places = [Path(parent, link.path) for parent in parents]
    places += [git_dir_of(parent) / "modules" / link.name for parent in parents if link.name]
    return [each for each in dict.fromkeys(places) if has_repository(each)]


def holder_of(link: Link, sources: Iterable[Path]) -> Path | None:
    """Return the git folder of the first source that has the link's commit."""
    stores = (common_dir_of(git_dir_of(each)) for each in sources)
    return next((each for each in stores if commit_in(each, link.commit)), None)


def commit_in(git_dir: Path, revision: str) -> str:
    return ask_in(git_dir, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")


def ask_in(git_dir: Path, *arguments: str) -> str:
    """Ask about a git folder's refs or objects. Its `core.worktree` may name a folder that is gone."""
    return ask_git(git_dir, *arguments, env=OFFLINE | {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(git_dir)})


def _stays_inside(name: str) -> bool:
    return not {"", ".", "..", ".git"} & set(name.casefold().split("/"))
