"""Reads a repository's branches and remotes. Names are looked up here, since git prefers a tag to a branch."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from tasks.lib.git import ask_git, git, resolve_commit

HEADS, REMOTES = "refs/heads/", "refs/remotes/"
USUAL_REMOTE = "origin"
OF_A_TASK = re.compile(r"agentic[/-]\d+-")


class Branches:
    """The local and remote branches at one moment, read with one call of git."""

    def __init__(self, store: str | Path) -> None:
        self.store = store
        listing = git(store, "for-each-ref", "--format=%(refname) %(objectname) %(upstream:remotename)", HEADS, REMOTES)
        rows = [line.split(" ", 2) for line in listing.split("\n") if line]
        tips = {ref: tip for ref, tip, _remote in rows}
        # The remote that each local branch tracks. A dot stands for the repository itself.
        self.tracked = {ref.removeprefix(HEADS): remote for ref, _tip, remote in rows if remote not in ("", ".")}
        self.local, self.remote = (
            {ref.removeprefix(kind): tip for ref, tip in tips.items() if ref.startswith(kind)}
            for kind in (HEADS, REMOTES)
        )
        self.remotes = sorted({name.partition("/")[0] for name in self.remote}, key=_preference)

    def on_remote(self, branch: str) -> str:
        """Return the branch's name on the first remote that has it, such as `origin/main`."""
        return next((name for remote in self.remotes if (name := f"{remote}/{branch}") in self.remote), "")

    def tip(self, branch: str) -> str:
        """Return the commit of the local branch, or else of a remote's."""
        return self.local.get(branch) or self.remote.get(self.on_remote(branch), "")

    def branch_named(self, name: str) -> str:
        """Return the branch that `main`, `origin/main` or a full ref means, or "" for a tag or a commit."""
        if (local := name.removeprefix(HEADS)) in self.local:
            return local
        if (remote := name.removeprefix(REMOTES)) in self.remote:
            if remote.endswith("/HEAD"):
                remote = ask_git(self.store, "symbolic-ref", REMOTES + remote).removeprefix(REMOTES)
            return remote.partition("/")[2]
        return name if name != "HEAD" and self.on_remote(name) else ""

    def resolve(self, name: str) -> str:
        """Return the commit of a branch, or else of any other revision."""
        exact = self.local.get(name) or self.remote.get(name)
        return exact or (name != "HEAD" and self.tip(name)) or resolve_commit(self.store, name)

    def in_the_way_of(self, name: str) -> str:
        """Return a branch that keeps `name` from being made. Git cannot have both `a` and `a/b`."""
        return next(
            (each for each in self.local if f"{name}/".startswith(f"{each}/") or each.startswith(f"{name}/")), ""
        )

    def unused(self, name: str) -> str:
        """Return a name like `name` that a new branch can have."""
        if any(name.casefold().startswith(f"{each.casefold()}/") for each in self.local):
            name = name.replace("/", "-")
        return next(each for each in numbered(name) if not self.in_the_way_of(each))

    def default(self) -> str:
        """Return the branch that work is most likely to start from. It may exist only on a remote."""
        current = ask_git(self.store, "branch", "--show-current")
        is_bare = ask_git(self.store, "config", "--type=bool", "core.bare") == "true"
        named = self.branch_named(f"{self.remotes[0]}/HEAD") if self.remotes else ""
        local = [each for each in (current if is_bare else "", "main", "master", current) if each in self.local]
        for name in (named, *local, "main", "master"):
            if name and self.tip(name):
                return name
        return next((each for each in recent_branches(self.store) if not OF_A_TASK.match(each)), "")


def resolve_branch(folder: str | Path, name: str) -> str:
    """Return the commit of that local branch, or else of any other revision, or "" if there is none."""
    return resolve_commit(folder, HEADS + name) or resolve_commit(folder, name)


def main_remote(store: str | Path) -> str:
    """Return `origin`, or the first remote of a repository that has no `origin`."""
    return min(ask_git(store, "remote").split("\n"), key=_preference) or USUAL_REMOTE


def remote_urls(store: str | Path) -> dict[str, str]:
    """Return each remote's URL by its name, without the password or token that an https one may carry."""
    lines = re.findall(r"^(\S+)\t(.*) \(fetch\)", ask_git(store, "remote", "--verbose"), re.MULTILINE)
    return {name: re.sub(r"^(https?://)[^/]*@", r"\1", url) for name, url in lines}


def recent_branches(store: str | Path) -> list[str]:
    listing = ("for-each-ref", "--sort=-committerdate", "--count=200", "--format=%(refname)")
    refs = filter(None, ask_git(store, *listing, HEADS, REMOTES).split("\n"))
    names = (ref.split("/", 2 if ref.startswith(HEADS) else 3)[-1] for ref in refs)
    return [name for name in dict.fromkeys(names) if name != "HEAD"]


def numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def _preference(remote: str) -> tuple[bool, bool, str]:
    return remote != USUAL_REMOTE, remote != "upstream", remote
