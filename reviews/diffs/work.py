"""Reads a task's work from git. Nothing here changes a worktree, an index or a branch."""

from dataclasses import dataclass

from django.db.models import Case, When
from django.utils.translation import gettext as _

from agents.worktrees.bases import branch_point, fork_point, stack_base
from agents.worktrees.checkpoints import content
from agents.worktrees.checkpoints.services import require_ours
from agents.worktrees.commits import merged, merged_trees, throwaway_commit, tree_of
from agents.worktrees.models import StackBase, Worktree
from agents.worktrees.services import require_usable
from tasks.lib.errors import Refused, find
from tasks.lib.git import git, resolve_commit
from tasks.models import Task
from tasks.services.repositories import require_in_place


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
            require_in_place(worktree.repository)
            require_ours(worktree)
            git(worktree.path, "rev-parse", "--git-dir")  # Git may refuse the worktree alone.
            raise Refused(_("The branch %(branch)s was deleted; restore a checkpoint.") % {"branch": worktree})
        return cls(worktree, head, content.working_tree(worktree.path))

    @classmethod
    def saved_in(cls, worktree: Worktree, checkpoint: str) -> "Work":
        saved = content.content_of(worktree.repository.path, checkpoint)
        return cls(worktree, saved.head, saved.files)

    @property
    def store(self) -> str:
        return self.worktree.repository.path

    def as_commit(self) -> str:
        return throwaway_commit(self.store, self.tree, self.head)

    def fork_point(self) -> str:
        return fork_point(self.worktree, self.head)

    def branch_point(self) -> str:
        return branch_point(self.worktree, self.head)

    def stack_base(self) -> StackBase | None:
        return stack_base(self.worktree, self.head)

    def merged_with(self, tip: str, commit: str = "") -> tuple[str, list[str]]:
        """Return the tree that merging the work, or `commit`, with its base's `tip` gives, and the conflicts.

        Only its own change is merged. Git would take squashed commits, or the work below it, for a second change.
        """
        commit, squashed = commit or self.as_commit(), self.worktree.merged_up_to
        if self.stack_base() or (squashed and squashed == self.fork_point()):
            return merged_trees(self.store, *(tree_of(self.store, each) for each in (self.fork_point(), tip, commit)))
        return merged(self.store, tip, commit)


def worktrees_of(task: Task, worktree_id: int | None = None) -> list[Worktree]:
    """Return a task's worktree in each repository, the main one first: the newest, unless an older one has work."""
    active = task.worktrees.active().select_related("repository")
    own = active.filter(is_side=False).order_by(Case(When(unlanded_work=None, then=1), default=0), "-id")
    newest = {each.repository_id: each for each in reversed(own[:100])}
    if worktree_id:
        chosen = find(active, worktree_id)
        newest[chosen.repository_id] = chosen
    places = {pk: place for place, pk in enumerate(task.repository_ids)}
    return sorted(newest.values(), key=lambda each: places.get(each.repository_id, len(places)))


def require_worktrees(task: Task, worktree_id: int | None = None) -> list[Worktree]:
    if worktrees := worktrees_of(task, worktree_id):
        return worktrees
    raise Refused(_("Task %(id)s has no worktree; create or restore one first.") % {"id": task.pk})


def chosen_worktree(task: Task, worktree_id: int | None) -> Worktree:
    """Return the task's worktree with that id, or else that of its main repository."""
    return find(task.worktrees.active(), worktree_id) if worktree_id else require_worktrees(task)[0]
