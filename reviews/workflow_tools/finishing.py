"""Decides how a workflow finishes a task's work, and shows that at the gate before it."""

import contextlib

from django.utils.translation import gettext as _

from agents.worktrees.bases import Base
from reviews.diffs.work import worktrees_of
from reviews.pull_requests.services import Preview, goes_by_pull_request
from tasks.lib.errors import Refused
from tasks.models import Repository, Task
from tasks.parsing.choices import one_of

Finish = Repository.Finish


def finish_of(task: Task, chosen: str = "") -> str:
    """Return what the step has `chosen`, or else what the task's repositories say."""
    if chosen:
        return one_of(Finish.values, chosen, "finish")
    if goes_by_pull_request(task):
        return Finish.PULL_REQUEST
    return Repository.finish_of(each.repository for each in worktrees_of(task))


def is_being_drafted(preview: Preview) -> bool:
    """Have the agent draft a new pull request, and return whether it is still at that."""
    if preview.is_new and preview.draft.is_due:
        with contextlib.suppress(Refused):  # The task's own text is used.
            preview.draft.ask()
    return bool(preview.is_new and preview.draft.run and preview.draft.run.is_active)


def for_a_gate(task: Task, chosen: str) -> dict[str, object]:
    """Return the part of a gate's detail that shows what its approval publishes. `is_early` holds the gate back."""
    if (finish := finish_of(task, chosen)) == Finish.LAND:
        return {}
    if finish == Finish.PUSH:
        names = ", ".join(Base.of(each).remote_name for each in worktrees_of(task))
        return {"question": _("Land this change, and push it to %(names)s?") % {"names": names}}
    if is_being_drafted(preview := Preview(task)):
        return {"is_early": True}
    names = ", ".join(str(each.pull_request or f"{each.projects[0]} ({each.base})") for each in preview.targets)
    if not preview.is_new:
        return {"question": _("Push this change to %(names)s?") % {"names": names}}
    return {
        "question": _("Open this pull request in %(names)s?") % {"names": names},
        "pull_request": {"title": preview.draft.title, "body": f"{preview.draft.body}\n\n{preview.footer}"},
    }
