"""Pushes a checked result to the base branch of its remote. A push is never forced."""

from django.utils.translation import gettext as _

from agents.job_queue.lease import Interrupted
from agents.worktrees.bases import Base
from agents.worktrees.commits import is_ancestor
from agents.worktrees.fetching import fetch, staleness
from reviews.landing.hooks import HookedGit
from reviews.landing.models import LandingPart
from reviews.verification.steps import Steps
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git


class RemoteMoved(Refused):
    """Somebody else pushed first, so the work must be combined and checked again."""


def require_remote(base: Base) -> None:
    if not base.remote:
        raise Refused(
            _("%(name)s has no remote to push to; add one with “git remote add”.") % {"name": base.repository}
        )
    if base.source != base.remote:
        raise Refused(_("%(name)s is a fork, so its work goes by pull request.") % {"name": base.repository})


def tip_to_build_on(base: Base) -> str:
    require_remote(base)
    if not base.remote_tip:
        cause = _("%(remote)s has no branch “%(branch)s”; push that yourself first.")
        raise Refused(staleness(base) or cause % {"remote": base.remote, "branch": base.branch})
    return base.remote_tip


def push(part: LandingPart, steps: Steps) -> None:
    """Push the part's result, or raise. A push that seems to have failed may have arrived, so the remote is asked."""
    base = part.present_base()
    try:
        HookedGit(part, steps).push(base.remote, part.result, part.branch)
    except (Refused, Interrupted) as cause:
        steps.stop_processes()
        if _has_result(base := fetch(base), part):
            return
        if isinstance(cause, Interrupted):
            raise
        if base.remote_tip != part.base:
            raise RemoteMoved(
                _("Others kept pushing to %(name)s while the checks ran; try again.") % {"name": base.remote_name}
            ) from None
        raise
    # Git does this itself only for the branches that the clone was made to follow.
    ask_git(part.store, "update-ref", f"refs/remotes/{base.remote_name}", part.result, part.base)


def has_pushed(part: LandingPart) -> bool:
    """Return whether the push arrived before a crash."""
    return bool(part.result) and _has_result(fetch(part.present_base()), part)


def _has_result(base: Base, part: LandingPart) -> bool:
    return is_ancestor(part.store, part.result, base.remote_tip)
