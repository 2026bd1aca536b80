"""Refuses work whose submodules, or other inner repositories, would not land as they are."""

from django.utils.translation import gettext as _

from agents.worktrees.submodules.checkout import Sources, with_user_checkouts
from agents.worktrees.submodules.links import Link, ask_in, commits_in, holder_of, is_filled, links_in, sources_of
from agents.worktrees.submodules.unseen import unseen_in_words, unseen_work
from reviews.diffs.work import Work
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tasks.lib.git_dirs import git_dir_of


def require_all_seen(work: Work) -> None:
    if paths := unseen_work(work.worktree.path, work.tree):
        raise Refused(unseen_in_words(work.worktree.path, paths))


def require_obtainable(work: Work) -> None:
    """Refuse a submodule at a commit that only this worktree has, or that it went back to by oversight."""
    folder, before = work.worktree.path, commits_in(work.store, work.fork_point())
    for link in links_in(folder, work.tree):
        if before.get(link.path) == link.commit:
            continue
        if not link.name:
            cause = _(
                "%(path)s is a repository of its own, so its files would not land; "
                "delete its .git, or make it a submodule."
            )
        elif _was_left_behind(work, link):
            cause = _(
                "The submodule %(path)s is still at a commit that the branch has moved on from; "
                "run “git submodule update” in the worktree, or “git add” it if it is meant to go back."
            )
        elif path := _only_here(folder, link, with_user_checkouts([work.store])):
            cause = _("The submodule %(path)s is at a commit that only this worktree has; push that first.")
            raise Refused(cause % {"path": path})
        else:
            continue
        raise Refused(cause % {"path": link.path})


def _only_here(folder: str, link: Link, users: Sources) -> str:
    """Return the path of a submodule, or of one in it, whose commit is neither pushed nor in the user's checkout."""
    inner, sources = f"{folder}/{link.path}", sources_of(link, users)
    if not is_filled(folder, link.path):
        return ""
    is_pushed = ask_in(git_dir_of(inner), "for-each-ref", "--contains", link.commit, "refs/remotes")
    if not is_pushed and not holder_of(link, sources):
        return link.path
    nested = (_only_here(inner, each, sources) for each in links_in(inner, link.commit))
    return next((f"{link.path}/{path}" for path in nested if path), "")


def _was_left_behind(work: Work, link: Link) -> bool:
    """Return whether a merge or a rebase changed the commit that the index names, and left the submodule."""
    folder = work.worktree.path
    if ask_git(folder, "rev-parse", "--verify", "--quiet", f":0:{link.path}") == link.commit:
        return False
    history = ("log", "-1", "--no-show-signature", "--format=%H", f"--find-object={link.commit}", work.head)
    return bool(ask_git(folder, "--literal-pathspecs", *history, "--", link.path))
