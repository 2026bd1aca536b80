"""Finds the commits by which a task has landed, for the tasks that come after it."""

from django.utils.translation import gettext as _

from reviews.changes.models import Change
from reviews.landing.models import LandingPart
from tasks.lib.errors import Refused
from tasks.models import Status, Task


def landed_commits(blocker: Task) -> list[tuple[int, str]]:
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
    if unmerged := blocker.pull_requests.open().first() if not found else None:
        cause = _(
            "Task %(id)s (%(title)s), which comes before it, is not merged yet (%(name)s). Resuming starts it anyway."
        )
        raise Refused(cause % (facts | {"name": unmerged}))
    merged = blocker.pull_requests.filter(item__state="MERGED").select_related("item", "worktree")
    found += [(each.worktree.repository_id, sha) for each in merged if (sha := each.item.metadata["merge_sha"])]
    changed_nothing = not blocker.landings.filter(parts__is_landed=True) and blocker.enrollments.exclude(landed="")
    if not found and not changes and not changed_nothing:
        raise Refused(
            _("Task %(id)s (%(title)s), which comes before it, was closed without landing. Resuming starts it anyway.")
            % facts
        )
    return found or [
        (each["repository_id"], each["sha"]) for change in changes for each in change.commits if each["sha"]
    ]
