"""Reads a task's work from git. Nothing here changes a worktree, an index or a branch."""

from dataclasses import dataclass

from django.db.models import Case, When
from django.utils.translation import gettext as _

from agents.worktrees.checkpoints import content
from agents.worktrees.checkpoints.services import require_ours
from agents.worktrees.checkpoints.store import saving_git
from agents.worktrees.commits import throwaway_commit
from agents.worktrees.models import Worktree
from agents.worktrees.services import require_usable
from tasks.lib.branches import Branches
from tasks.lib.errors import Refused, find
from tasks.lib.git import ask_git, git, resolve_commit
from tasks.lib.git_store import seeing_store
from tasks.models import Status, Task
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
        """Return the commit at which the work left its base. A fetched base may be ahead of the local one."""
        name, branches = self.worktree.base, Branches(self.store)
        branch = branches.branch_named(name)
        known = (branches.resolve(name), branches.local.get(branch), branches.remote.get(branches.on_remote(branch)))
        if not (tips := [tip for tip in known if tip]):
            raise Refused(_("The base %(name)s no longer exists; bring that branch back.") % {"name": name})
        if fork := ask_git(self.store, "merge-base", self.head, *tips, env=seeing_store(self.store)):
            return fork
        if git(self.store, "rev-parse", "--is-shallow-repository") == "true":
            cause = _(
                "This shallow clone lacks the history that joins the work to %(name)s; "
                "run “git fetch --unshallow” in your checkout."
            )
            raise Refused(cause % {"name": name})
        return saving_git(self.store, "mktree")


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


def target_branch(worktree: Worktree) -> str:
    """Return the branch that the work lands on: its base, or the default branch if the base is a tag or a commit."""
    repository, branches = worktree.repository, Branches(worktree.repository.path)
    base = branches.branch_named(worktree.base)
    if not base and branches.resolve(worktree.base):
        default = repository.default_branch or branches.default()
        return branches.branch_named(default) or default
    # Stacked on another task's branch. Once that task is done, nobody will take anything from there.
    below = Worktree.objects.filter(
        repository=repository, branch=worktree.base, pk__lt=worktree.pk, task__resolution=Status.DONE
    )
    if worktree.base != repository.default_branch and (finished := below.first()):
        return target_branch(finished)
    return base or worktree.base


def tip_of(store: str, branch: str) -> str:
    """Return the commit that a landing builds on. If only a remote has the branch, the landing makes the local one."""
    if tip := Branches(store).tip(branch):
        return tip
    if not branch:
        cause = _("%(path)s has no branch to land on; make one there with “git switch -c main”.")
    else:
        cause = _("%(path)s has no branch “%(branch)s”; bring it back first.")
    raise Refused(cause % {"path": store, "branch": branch})
