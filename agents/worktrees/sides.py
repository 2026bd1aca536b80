"""Worktrees for the branches of a parallel step: each begins with the files of another, and is merged back into it."""

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.worktrees import folders
from agents.worktrees.checkpoints import content, edits
from agents.worktrees.checkpoints.services import folder_lock, take_checkpoint
from agents.worktrees.commits import merged, some_of, throwaway_commit
from agents.worktrees.models import Checkpoint, Worktree
from agents.worktrees.services import create_worktree, remove_worktree, require_usable
from agents.worktrees.submodules.checkout import follow
from agents.worktrees.submodules.unseen import unseen_in_words, unseen_work
from tasks.lib.branches import Branches
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git
from tasks.lib.git_store import seeing_store


def fork_point(worktree: Worktree) -> str:
    """Save the worktree's files, with those that are not committed, and return that checkpoint's commit."""
    with folder_lock(worktree.path):
        return take_checkpoint(worktree.path, Checkpoint.Reason.BEFORE_JOIN, worktree.task_id, worktree.pk).commit


def side_worktree(origin: Worktree, fork: str, label: str) -> Worktree:
    """Make a worktree with the files of `fork`. Asking again with that label returns the same one.

    What was not committed there is not committed here either, so that no push of its branch can send it.
    """
    name = f"agentic/{origin.task_id}-{label}".rstrip(".")
    is_named_so = Q(branch__startswith=name) | Q(branch__startswith=name.replace("/", "-"))
    if made := origin.task.worktrees.active().filter(is_named_so, is_side=True).first():
        return made
    branch = Branches(origin.repository.path).unused(name)
    head, tree = git(origin.path, "rev-parse", f"{fork}^1", f"{fork}^{{tree}}", env=seeing_store(origin.path)).split()
    files = content.saved_commit(
        origin.path, tree, "Checkpoint", head, throwaway_commit(origin.path, f"{head}^{{tree}}", head)
    )
    return create_worktree(origin.task, origin.repository_id, branch, head, is_side=True, with_files=files)


def combine(worktree: Worktree, branches: dict[str, Worktree], fork: str) -> str:
    """Merge what each branch changed into a commit that `bring_in` takes. No file is written yet."""
    saved = content.capture(worktree.path).commit
    tree = f"{saved}^{{tree}}"
    for name, side in branches.items():
        require_usable(side)
        files = content.working_tree(side.path)
        if unseen := unseen_work(side.path, files):
            facts = {"path": side.path, "cause": unseen_in_words(side.path, unseen)}
            raise Refused(_("In %(path)s, %(cause)s") % facts)
        ours, theirs = (throwaway_commit(worktree.path, each, fork) for each in (tree, files))
        tree, conflicts = merged(worktree.path, ours, theirs)
        if conflicts:
            facts = {"name": name, "paths": some_of(conflicts), "path": side.path}
            raise Refused(
                _("The branch “%(name)s” conflicts with the others in %(paths)s. Mend that in %(path)s, then resume.")
                % facts
            )
    return content.saved_commit(worktree.path, tree, "Checkpoint", f"{saved}^1", f"{saved}^2")


def bring_in(worktree: Worktree, commit: str) -> None:
    with folder_lock(worktree.path):
        reason = Checkpoint.Reason.BEFORE_JOIN
        present = take_checkpoint(worktree.path, reason, worktree.task_id, worktree.pk, Checkpoint(commit=commit))
        edits.apply(worktree.path, commit, present.commit)
        follow(worktree.path, present.commit, commit, folders.submodule_sources(worktree))


def remove(side: Worktree, only_if_landed: bool = False) -> None:
    """Remove a branch's worktree and its git branch. The last checkpoint keeps its commits."""
    remove_worktree(side, only_if_landed=only_if_landed)
    if not side.is_untrusted:  # That has none.
        ask_git(side.repository.path, "branch", "--delete", "--force", side.branch)
