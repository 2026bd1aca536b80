"""Moves a worktree onto other tasks' unlanded work, from one version of that to the next, and back onto its base.

Each new `StackBase` is a child of the one before. So a plain `git merge` of it, ours or an agent's, brings just what
has changed below, and takes out what was dropped there.
"""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.worktrees.bases import target_branch
from agents.worktrees.checkpoints.content import Content
from agents.worktrees.commits import TIMELESS, is_ancestor, plain_commit, tree_of
from agents.worktrees.models import Checkpoint, StackBase, Worktree
from reviews.diffs.work import Work
from reviews.landing.merging import change_worktree, merged_content
from reviews.landing.replay import own_commits_on


def next_base(work: Work, start: str, tree: str, trees: dict[str, str]) -> StackBase:
    """Store the commit that the work is to move onto. `tree` is the base's commit `start` with the tasks' `trees`."""
    parents = [work.fork_point(), start] if work.stack_base() else [start]
    message = "\n".join(["Stack on unlanded work\n", *(f"Task {pk}: {each}" for pk, each in sorted(trees.items()))])
    commit = plain_commit(work.store, tree, message, *parents, env=TIMELESS)
    with transaction.atomic():
        newest = StackBase.objects.filter(worktree=work.worktree).first()
        if newest and newest.commit == commit:
            return newest
        return StackBase.objects.create(worktree=work.worktree, commit=commit, trees=trees)


def way_back(work: Work, tip: str) -> StackBase | None:
    """Return the commit that takes stacked work back onto its base's `tip`, once its task waits on no other."""
    if not work.stack_base() or work.worktree.task.links_back.blocking().exists():
        return None
    return next_base(work, tip, tree_of(work.store, tip), {})


def move(worktree: Worktree, onto: StackBase) -> Checkpoint:
    """Move the worktree onto a new base, and return the checkpoint before that. A conflict changes nothing."""
    store, name = worktree.repository.path, target_branch(worktree)

    def plan(old: Content) -> Content:
        if is_untouched(Work(worktree, old.head, old.files)):
            files = tree_of(store, onto.commit)
            new = Content(head=onto.commit, staged=files, files=files)
        elif is_ancestor(store, onto.commit, old.head):
            new = old
        else:
            new = merged_content(worktree, old, name, onto.commit, is_base=False)
        if onto.trees:
            return new
        work = Work(worktree, new.head, new.files)
        return new._replace(head=own_commits_on(work, work.branch_point()))

    facts = {"branch": worktree, "base": name, "others": ", ".join(f"#{pk}" for pk in onto.task_ids)}
    words = _("Stacked %(branch)s on the work of %(others)s") if onto.trees else _("Moved %(branch)s onto %(base)s")
    return change_worktree(worktree, plan, words % facts)


def is_untouched(work: Work) -> bool:
    """Return whether the work has no commit and no change of its own."""
    return work.head == work.fork_point() and work.tree == tree_of(work.store, work.head)
