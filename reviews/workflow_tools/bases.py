"""Makes sure that a workflow's worktree has the work of the tasks that come before it."""

import contextlib

from django.utils.translation import gettext as _

from agents.runs.trusted_repositories import own_worktrees
from agents.worktrees import fetching
from agents.worktrees.bases import Base
from agents.worktrees.commits import is_ancestor
from agents.worktrees.models import Worktree
from reviews.landing.sync import bring_forward
from reviews.stacks.landed import landed_commits
from tasks.lib.errors import Refused
from tasks.models import Task


def require_landed_blockers(task: Task) -> None:
    """Refuse a worktree that lacks a closed blocker's work. It is stacked on that of any open one."""
    blockers = [link.before for link in task.links_back.live().exclude(before__resolution="").select_related("before")]
    commits = {blocker: landed_commits(blocker) for blocker in blockers}
    for worktree in own_worktrees(task) if commits else []:
        for blocker, found in commits.items():
            shas = [sha for pk, sha in found if pk == worktree.repository_id]
            if _has_all(worktree, shas):
                continue
            base = fetching.refresh(Base.of(worktree), fetching.PATIENT)
            with contextlib.suppress(Refused):
                bring_forward(worktree, base)  # It was made before they landed, or before that was fetched.
            if not _has_all(worktree, shas):
                facts = {"name": worktree, "id": blocker.pk, "branch": base.name_of(base.tip)}
                cause = _("%(name)s lacks the work of task %(id)s. Update it from %(branch)s, then resume.") % facts
                raise Refused(f"{cause} {fetching.staleness(base)} {base.divergence}".strip())


def _has_all(worktree: Worktree, commits: list[str]) -> bool:
    return all(is_ancestor(worktree.path, each, "HEAD") for each in commits)
