"""Notices a `git revert` of an accepted change on its base branch."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.worktrees.bases import Base
from reviews.changes.models import Change
from reviews.changes.services import move_change
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git
from tasks.models import Repository, Task

LOOKS_BACK = timedelta(days=365)
# What git writes, and what GitHub does when its revert is squashed.
REVERT = re.compile(r"^This reverts commit ([0-9a-f]{7,64})|^Reverts (\S+#\d+)", re.MULTILINE)


def notice_reverts(task: Task | None = None) -> None:
    """Mark the accepted changes that git has reverted. It runs hourly, and before changes or metrics are shown."""
    changes = (task.changes if task else Change.objects).filter(
        status=Change.Status.ACCEPTED, accepted_at__gt=timezone.now() - LOOKS_BACK
    )
    wanted: dict[tuple[int, str], dict[str, int]] = {}
    for pk, commits, pull_request in changes.values_list("pk", "commits", "pull_request__external_id"):
        for each in commits:
            names = wanted.setdefault((each["repository_id"], each["branch"]), {})
            names |= dict.fromkeys(filter(None, [each["sha"][:7], (pull_request or "").lower()]), pk)
    repositories = Repository.objects.in_bulk({pk for pk, _branch in wanted}) if wanted else {}
    for (repository_id, branch), names in wanted.items():
        if repository := repositories.get(repository_id):
            tips = _tips_of(repository, branch)
            for name, commit, at in _reverts(repository.path, *tips) if tips else []:
                if change_id := names.get(name if "#" in name else name[:7]):
                    _mark(change_id, name, commit, at)


def _tips_of(repository: Repository, branch: str) -> list[str]:
    try:
        return Base.named(repository, branch).tips
    except Refused:  # It was moved or deleted.
        return []


def _mark(pk: int, name: str, commit: str, at: datetime) -> None:
    change = Change.objects.filter(pk=pk, status=Change.Status.ACCEPTED).first()
    own = [each["sha"] for each in change.commits] if change else []
    # A change may take back a commit of its own.
    if change and commit not in own and ("#" in name or any(each.startswith(name) for each in own)):
        with provenance.acting(provenance.Provenance()):
            move_change(change, Change.Status.REVERTED, at, _("commit %(commit)s reverts it") % {"commit": commit[:8]})


@lru_cache(256)
def _reverts(store: str, *tips: str) -> list[tuple[str, str, datetime]]:
    """List the reverts below some commits, each as what is reverted, by which commit, and when."""
    search = ("--grep=^This reverts commit", "--grep=^Reverts ", f"--since={LOOKS_BACK.days} days ago")
    log = ask_git(store, "log", "-z", "--no-show-signature", "--format=%H %ct %B", *search, *tips)
    found = []
    for entry in log.split("\0")[:-1]:
        commit, seconds, message = entry.split(" ", 2)
        at = datetime.fromtimestamp(int(seconds), UTC)
        found += [((sha or pull_request).lower(), commit, at) for sha, pull_request in REVERT.findall(message)]
    return found
