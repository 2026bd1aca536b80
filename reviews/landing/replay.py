"""Copies a stacked task's own commits onto a real commit, which leaves out the throwaway ones below them."""

from agents.worktrees.commits import merged_trees, plain_commit, tree_of
from reviews.diffs.work import Work
from reviews.landing.hooks import AUTHOR
from tasks.lib.git import git
from tasks.lib.git_store import seeing_store


def own_commits_on(work: Work, tip: str) -> str:
    """Return the last of the copies, or `tip` if there is none. Each keeps its author and its message.

    Merges are left out, and copying ends at a commit that conflicts. The caller commits, or keeps, the rest.
    """
    store, facts = work.store, "%x00".join(["%H", "%P", *AUTHOR.values()])
    listing = ("rev-list", "--reverse", "--topo-order", "--no-merges", "--no-commit-header", f"--format={facts}")
    lines = git(store, *listing, work.head, "--not", work.fork_point(), env=seeing_store(store))
    for line in filter(None, lines.split("\n")):
        commit, parent, *author = line.split("\0")
        if not parent:  # Of a history that was merged in.
            break
        tree, conflicts = merged_trees(store, *(tree_of(store, each) for each in (parent, tip, commit)))
        if conflicts:
            break
        if tree != tree_of(store, tip):
            message = git(store, "log", "-1", "--no-show-signature", "--format=%B", commit, env=seeing_store(store))
            tip = plain_commit(store, tree, message.rstrip(), tip, env=dict(zip(AUTHOR, author, strict=True)))
    return tip
