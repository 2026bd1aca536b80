"""What git says of a task's work. None of it touches a worktree, an index or a branch."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.models import Worktree
from agents.worktrees import snapshots
from agents.worktrees.commits import throwaway_commit
from agents.worktrees.services import require_usable
from tasks.errors import Refused, find
from tasks.git import ask_git, git, resolve_commit
from tasks.models import Status, Task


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
    newest = {each.repository_id: each for each in reversed(active.filter(is_side=False)[:100])}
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
    # Stacked on another task's branch. Once that task is done, nobody will take anything from there.
    below = Worktree.objects.filter(
        repository=worktree.repository_id, branch=base, pk__lt=worktree.pk, task__resolution=Status.DONE
    )
    if finished := below.first() if not is_fixed and base != worktree.repository.default_branch else None:
        return target_branch(finished)
    return name.removeprefix("refs/heads/").removeprefix("refs/remotes/").removeprefix("origin/")


def tip_of(store: str, branch: str) -> str:
    if tip := resolve_commit(store, f"refs/heads/{branch}"):
        return tip
    raise Refused(_("%(path)s has no branch “%(branch)s”; bring it back first.") % {"path": store, "branch": branch})
