"""Makes sure that a workflow's worktree has the work of the tasks that come before it."""

from django.utils.translation import gettext as _

from agents.runs.trusted_repositories import own_worktrees
from agents.worktrees.checkpoints.services import folder_lock
from agents.worktrees.commits import is_ancestor
from reviews.changes.models import Change
from reviews.diffs.work import target_branch
from reviews.landing.models import LandingPart
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tasks.models import Status, Task


def require_landed_blockers(task: Task) -> None:
    blockers = [link.before for link in task.links_back.live().select_related("before")]
    commits = {blocker: _landed_commits(blocker) for blocker in blockers}
    for worktree in own_worktrees(task) if commits else []:
        branch = target_branch(worktree)
        for blocker, shas in (
            (each, [sha for pk, sha in found if pk == worktree.repository_id]) for each, found in commits.items()
        ):
            if not all(is_ancestor(worktree.path, sha, "HEAD") for sha in shas):
                with folder_lock(worktree.path):  # It was made before they landed.
                    ask_git(
                        worktree.path,
                        "merge",
                        "--ff-only",
                        "--no-autostash",
                        "--no-overwrite-ignore",
                        f"refs/heads/{branch}",
                    )
            if not all(is_ancestor(worktree.path, sha, "HEAD") for sha in shas):
                facts = {"name": worktree, "id": blocker.pk, "branch": branch}
                raise Refused(
                    _("%(name)s lacks the work of task %(id)s. Merge an up-to-date %(branch)s into it, then resume.")
                    % facts
                )


def _landed_commits(blocker: Task) -> list[tuple[int, str]]:
    """List the commits that a blocker has landed, each with its repository's id."""
    facts = {"id": blocker.pk, "title": blocker.title}
    if blocker.resolution == Status.CANCELLED:
        raise Refused(
            _("Task %(id)s (%(title)s), which comes before it, was cancelled. Resuming starts it anyway.") % facts
        )
    changes = list(blocker.changes.filter(status=Change.Status.ACCEPTED).exclude(pull_request=None, landing=None))
    parts = LandingPart.objects.filter(landing__task=blocker, landing__kind="land", is_landed=True)
    parts = parts.exclude(landing__reversals__parts__is_landed=True).exclude(
        landing__in=blocker.changes.filter(status=Change.Status.REVERTED, landing__isnull=False).values("landing")
    )
    found = list(parts.values_list("worktree__repository", "result"))
    changed_nothing = not blocker.landings.filter(parts__is_landed=True) and blocker.enrollments.exclude(landed="")
    if not found and not changes and not changed_nothing:
        raise Refused(
            _("Task %(id)s (%(title)s), which comes before it, was closed without landing. Resuming starts it anyway.")
            % facts
        )
    return found or [
        (each["repository_id"], each["sha"]) for change in changes for each in change.commits if each["sha"]
    ]
