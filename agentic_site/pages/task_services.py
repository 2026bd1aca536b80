"""The writes to a task that span apps: its own fields, with its agent, budget and workflow, in one transaction.

`fields` is a request's body, with only the keys that were sent.
"""

from collections.abc import Sequence

from agentic_site.pages.here import locate
from agents.harnesses.services import assign_harness
from agents.runs.usage.budgets import set_budget
from agents.workflows.extensions.discovery import scan
from agents.workflows.services import enroll
from items.services.imports import create_or_import
from tasks.lib.json_types import JsonObject
from tasks.models import Snapshot, Task
from tasks.services import restructure, tasks
from tasks.services.status import one_change

AGENT_FIELDS = ("harness_id", "budget")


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
