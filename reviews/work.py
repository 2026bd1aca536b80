"""What git says of a task's work. None of it touches a worktree, an index or a branch."""

import os
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.acp.payloads import storable
from agents.models import Worktree
from agents.worktrees import snapshots
from agents.worktrees.services import require_usable
from tasks.errors import Refused, find
from tasks.git import ask_git, failure_of, git, resolve_commit, run_git
from tasks.models import Task

# With a fixed time, the same content is the same commit, and adds no object to the repository.
TIMELESS = snapshots.IDENTITY | dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")
USAGE_ERROR = 129


@dataclass(frozen=True)
class Work:
    """A worktree's content at one moment, with what is not committed."""

    worktree: Worktree
    head: str
    tree: str

    @classmethod
    def of(cls, worktree: Worktree) -> "Work":
        require_usable(worktree)
        if not (head := resolve_commit(worktree.path, "HEAD")):
            raise Refused(_("The branch %(branch)s was deleted; restore a checkpoint.") % {"branch": worktree})
        return cls(worktree, head, snapshots.working_tree(worktree.path))

    @classmethod
    def saved_in(cls, worktree: Worktree, checkpoint: str) -> "Work":
        return cls(
            worktree, *git(worktree.repository.path, "rev-parse", f"{checkpoint}^1", f"{checkpoint}^{{tree}}").split()
        )

    @property
    def store(self) -> str:
        return self.worktree.repository.path

    def as_commit(self) -> str:
        return throwaway_commit(self.store, self.tree, self.head)

    def fork_point(self) -> str:
        """Where it left its base. A base that was fetched and merged may be ahead of the local one."""
        name = self.worktree.base
        if not (
            tips := [tip for each in (name, f"refs/remotes/origin/{name}") if (tip := resolve_commit(self.store, each))]
        ):
            raise Refused(_("The base %(name)s no longer exists; bring that branch back.") % {"name": name})
        return ask_git(self.store, "merge-base", self.head, *tips) or git(self.store, "mktree")


def worktrees_of(task: Task, worktree_id: int | None = None) -> list[Worktree]:
    """The newest of each repository, the main repository's first."""
    active = task.worktrees.active().select_related("repository")
    newest = {each.repository_id: each for each in reversed(active[:100])}
    if worktree_id:
        chosen = find(active, worktree_id)
        newest[chosen.repository_id] = chosen
    places = {pk: place for place, pk in enumerate(task.repository_ids)}
    return sorted(newest.values(), key=lambda each: places.get(each.repository_id, len(places)))


def require_worktrees(task: Task, worktree_id: int | None = None) -> list[Worktree]:
    if worktrees := worktrees_of(task, worktree_id):
        return worktrees
    raise Refused(_("Task %(id)s has no worktree; create or restore one first.") % {"id": task.pk})


def target_branch(worktree: Worktree) -> str:
    """Where its work is to go: its base, or the default branch if the base is a tag or a commit."""
    store, base = worktree.repository.path, worktree.base
    full = ask_git(store, "rev-parse", "--symbolic-full-name", "--verify", "--quiet", "--end-of-options", base)
    is_fixed = not full.startswith(("refs/heads/", "refs/remotes/")) and resolve_commit(store, base)
    name = worktree.repository.default_branch if is_fixed else base
    return name.removeprefix("refs/heads/").removeprefix("refs/remotes/").removeprefix("origin/")


def tip_of(store: str, branch: str) -> str:
    if tip := resolve_commit(store, f"refs/heads/{branch}"):
        return tip
    raise Refused(_("%(path)s has no branch “%(branch)s”; bring it back first.") % {"path": store, "branch": branch})


def plain_commit(store: str, tree: str, message: str, *parents: str, env: dict[str, str] | None = None) -> str:
    """With no hook and no signature."""
    links = [word for parent in parents for word in ("-p", parent)]
    return git(store, "commit-tree", "--no-gpg-sign", *links, "-m", message, tree, env=env)


def throwaway_commit(store: str, tree: str, *parents: str) -> str:
    return plain_commit(store, tree, "Work in progress", *parents, env=TIMELESS)


def merged(store: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """The tree that merging two commits gives, and the files that conflict."""
    result = run_git(store, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    if result.returncode == USAGE_ERROR:
        raise Refused(_("That needs git 2.38 or newer; upgrade git."))
    if result.returncode not in (0, 1) or not result.stdout:
        raise failure_of("merge-tree", result.stderr)
    tree, *paths = os.fsdecode(result.stdout).removesuffix("\0").split("\0")
    # Git renames a file that is in a folder's way to `name~commit`.
    names = (storable(path.removesuffix(f"~{ours}").removesuffix(f"~{theirs}")) for path in paths)
    return tree, list(dict.fromkeys(names)) or ["?"] * result.returncode


def tree_of(store: str, commit: str) -> str:
    return git(store, "rev-parse", f"{commit}^{{tree}}")


def is_ancestor(store: str, older: str, newer: str) -> bool:
    return not run_git(store, "merge-base", "--is-ancestor", older, newer).returncode


def some_of(paths: list[str], most: int = 5) -> str:
    more = _(" and %(count)s more") % {"count": len(paths) - most} if len(paths) > most else ""
    return storable(", ".join(paths[:most])) + more
