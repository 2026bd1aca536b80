"""Remembers which files, and which state of a worktree, the reviewer has seen."""

from django.db import transaction

from agents.worktrees.models import Worktree
from reviews.diffs.models import DiffView, ViewedFile


@transaction.atomic
def mark_viewed(worktree: Worktree, path: str, version: str) -> None:
    """Mark a version of a file as viewed. A blank `version` takes the mark off."""
    ViewedFile.objects.update_or_create(worktree=worktree, path=path[:4096], defaults={"version": version[:80]})


def note_view(worktree: Worktree, tree: str) -> None:
    """Remember that the diff of `tree` was opened. A second look at one tree keeps “since I last looked” as it is."""
    view = DiffView.objects.filter(worktree=worktree).first() or DiffView(worktree=worktree)
    if view.tree != tree:
        view.tree, view.earlier_tree = tree, view.tree
        with transaction.atomic():
            view.save()
