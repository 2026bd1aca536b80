"""The writes to a task that span apps: its own fields, with its agent, budget and workflow, in one transaction.

`fields` is a request's body, with only the keys that were sent.
"""

from collections.abc import Sequence
from typing import TypedDict, Unpack

from django.utils.translation import gettext as _

from agentic_site.pages.here import locate
from agents.harnesses.models import Harness
from agents.harnesses.services import assign_harness, choose_harness
from agents.runs.models import Attachment, Run
from agents.runs.services import start_run
from agents.runs.usage.budgets import set_budget
from agents.workflows.extensions.discovery import scan
from agents.workflows.services import enroll
from items.services.imports import create_or_import
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find
from tasks.lib.json_types import JsonObject
from tasks.lib.text import clip
from tasks.models import Repository, Snapshot, Task
from tasks.parsing.titles import title_for
from tasks.services import restructure, tasks
from tasks.services.repositories import require_on_disk
from tasks.services.status import one_change

AGENT_FIELDS = ("harness_id", "budget")
MAX_DESCRIBED = 100_000


class RunChoices(TypedDict, total=False):
    permissions: str | None
    model: str | None
    mode: str | None
    effort: str | None
    attachments: Sequence[Attachment]


def create_task(fields: JsonObject) -> Task:
    """Create or import a task, link it to the repository that holds the folder `here`, and start its `workflow`."""
    own = {name: value for name, value in fields.items() if name not in (*AGENT_FIELDS, "here", "workflow")}
    if fields.get("here") and (repository_id := locate(fields["here"])["repository_id"]):
        own.setdefault("repository_ids", [repository_id])
    if workflow := fields.get("workflow"):
        scan()
    with one_change():
        task = create_or_import(**own)
        _set_agent_fields(task, fields)
        if workflow:
            enroll(task, workflow)
    return task


def start_task(
    prompt: str,
    *,
    title: str = "",
    repository_id: int | None = None,
    here: str = "",
    harness_id: str | None = None,
    **choices: Unpack[RunChoices],
) -> Run:
    """Make a task from a prompt, and start an agent on it in a new worktree. A refusal leaves no task to tidy up."""
    provenance.require_person(_("Only a person can start a run."))
    if not (prompt := prompt.strip()):
        raise Invalid(_("Write a prompt for the agent."))
    if here and not repository_id and not (repository_id := locate(here)["repository_id"]):
        cause = _("%(path)s is in no registered repository; add it with “agentic repository add”, or name one.")
        raise Invalid(cause % {"path": here})
    if repository_id:
        require_on_disk(find(Repository, repository_id))
    remembered = remembered_harness()
    harness = choose_harness(harness_id or (remembered.pk if remembered else None))
    title = title.strip() or title_for(prompt)
    task = create_or_import(
        title=title,
        description="" if prompt.rstrip(".") == title else clip(prompt, MAX_DESCRIBED),
        repository_ids=[repository_id] if repository_id else [],
    )
    try:
        return start_run(task, prompt, harness_id=harness.pk, mentions_in=prompt, **choices)
    except Refused:
        restructure.delete_tasks([task.pk])
        raise


def last_start() -> Run | None:
    """Return the last prompt of the newest task that has been given one by hand."""
    by_hand = Run.objects.chats().filter(visit=None, task__isnull=False, task__deleted_at=None)
    return by_hand.with_session().defer("prompt").order_by("-task_id", "-pk").first()


def remembered_harness() -> Harness | None:
    harness = last.session.harness if (last := last_start()) else None
    return harness if harness and harness.is_available else None


def update_task(task: Task, fields: JsonObject) -> Task:
    tasks.look_before(fields, [task.pk])
    return _update(task, fields)


def update_tasks(ids: Sequence[int], fields: JsonObject) -> Snapshot:
    """Change all of the tasks or none, and return the snapshot that undoes it."""
    tasks.look_before(fields, ids)
    return restructure.edit_tasks(ids, lambda task: _update(task, fields))


def _update(task: Task, fields: JsonObject) -> Task:
    with one_change():
        task = tasks.update_task(task, **{name: value for name, value in fields.items() if name not in AGENT_FIELDS})
        _set_agent_fields(task, fields)
    return task


def _set_agent_fields(task: Task, fields: JsonObject) -> None:
    if "harness_id" in fields:
        assign_harness(task, fields["harness_id"])
    if "budget" in fields:
        set_budget(task, fields["budget"])
