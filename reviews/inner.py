"""Submodules, and other repositories inside a worktree. Git's tree of the work holds only their commit ids.

An agent can write their config from its sandbox, so git is never let run what that names.
"""

import os
import shutil
import tempfile
from pathlib import Path

from django.utils.translation import gettext as _

from agents.worktrees.commits import some_of
from agents.worktrees.snapshots import GITLINK
from reviews.work import Work
from tasks.errors import Refused
from tasks.git import ask_git, git

# For a missing object, git would call the remote that the config names.
OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}


def links_in(folder: str, tree: str, env: dict[str, str] | None = None) -> dict[str, str]:
    """Each one's path and commit."""
    entries = (entry.partition("\t") for entry in git(folder, "ls-tree", "-r", "-d", "-z", tree, env=env).split("\0"))
    return {path: facts.split()[2] for facts, _tab, path in entries if facts.startswith(GITLINK)}


def unseen_work(folder: str, tree: str) -> list[str]:
    """Those with changes that are not committed in them, which no diff, pass or landing would cover."""
    links = links_in(folder, tree)
    changed = [path for path in links if _is_there(folder, path) and _has_changes(f"{folder}/{path}")]
    # One that has no commit at all is not even in the tree. Git lists it as a folder.
    others = git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")
    return changed + [path[:-1] for path in others if path.endswith("/") and path[:-1] not in links]


def require_all_seen(work: Work) -> None:
    if paths := unseen_work(work.worktree.path, work.tree):
        raise Refused(unseen_in_words(paths))


def unseen_in_words(paths: list[str]) -> str:
    cause = _(
        "%(paths)s is a repository of its own, whose uncommitted changes cannot be shown, verified or landed; "
        "commit them there, or delete its .git."
    )
    return cause % {"paths": some_of(paths)}


def require_obtainable(work: Work) -> None:
    """Else the base would point to a commit that only this worktree has."""
    folder, before = work.worktree.path, links_in(work.store, work.fork_point())
    declared = ask_git(folder, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    for path, commit in links_in(folder, work.tree).items() - before.items():
        if f"\n{path}\0" not in declared:
            raise Refused(
                _(
                    "%(path)s is a repository of its own, so its files would not land; "
                    "delete its .git, or make it a submodule."
                )
                % {"path": path}
            )
        is_pushed = not _is_there(folder, path) or ask_git(
            f"{folder}/{path}", "for-each-ref", "--contains", commit, "refs/remotes", env=OFFLINE
        )
        if not is_pushed and not _has(work.store, path, commit):
            raise Refused(
                _("The submodule %(path)s is at a commit that only this worktree has; push that first.")
                % {"path": path}
            )


def check_out_links(folder: str, tree: str, sources: list[str]) -> None:
    """Fill a scratch worktree's submodules from those of `sources`, with no network."""
    for path, commit in links_in(folder, tree).items():
        if source := next((each for each in sources if _has(each, path, commit)), None):
            _clone_anew(f"{source}/{path}", Path(folder, path))
            git(f"{folder}/{path}", "checkout", "--quiet", "--force", "--detach", commit)
            check_out_links(f"{folder}/{path}", commit, [f"{source}/{path}"])


def _clone_anew(source: str, target: Path) -> None:
    """Only its `.git`, which an earlier check may have changed. What the setup installed there stays."""
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        git(scratch, "clone", "--quiet", "--shared", "--no-checkout", "--", source, "new")
        if os.path.lexists(target / ".git"):
            shutil.move(target / ".git", Path(scratch, "old"))
        target.mkdir(exist_ok=True)
        shutil.move(Path(scratch, "new", ".git"), target / ".git")


def _has_changes(folder: str) -> bool:
    """Asked of an empty repository that borrows this one's objects, index and files."""
    if not (head := _commit(folder, "HEAD")):
        return True
    own = Path(git(folder, "rev-parse", "--absolute-git-dir"))
    shared = Path(git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir"))
    with tempfile.TemporaryDirectory() as empty:
        git(
            empty,
            "init",
            "--quiet",
            "--bare",
            "--template=",
            f"--object-format={'sha1' if len(head) == 40 else 'sha256'}",
        )
        Path(empty, "HEAD").write_text(f"{head}\n")
        Path(empty, "info").mkdir()
        Path(empty, "info", "exclude").symlink_to(shared / "info" / "exclude")
        env = {"GIT_DIR": empty, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": str(own / "index")}
        env["GIT_OBJECT_DIRECTORY"] = str(shared / "objects")
        if ask_git(folder, "status", "--porcelain", env=env):
            return True
        links = links_in(folder, head, env)
    inner = (f"{folder}/{path}" for path in links if _is_there(folder, path))
    return any(_has_changes(each) for each in inner if not os.path.islink(each))


def _commit(folder: str, revision: str) -> str:
    return ask_git(folder, "rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}", env=OFFLINE)


def _is_there(folder: str, path: str) -> bool:
    return os.path.exists(f"{folder}/{path}/.git")


def _has(folder: str, path: str, commit: str) -> bool:
    return _is_there(folder, path) and bool(_commit(f"{folder}/{path}", commit))
