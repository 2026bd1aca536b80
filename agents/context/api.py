from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Query, Router, Schema, Status

from agents.context import prompts, services
from agents.context.brief import task_brief
from agents.context.options import AGENT_PROMPTS
from agents.context.saved_prompts import SavedPrompt
from agents.runs.models import Run
from agents.runs.schemas import RunOut
from items.api.schemas import ItemOut, Waiting
from items.models import Item
from items.news import news_of
from items.services.items import find_item
from tasks.api.schemas import ContextOut
from tasks.lib.errors import find
from tasks.lib.web.api import Body, agents_too
from tasks.models import Task
from tasks.services.timeline import SummaryVersion, summary_versions

router = Router(tags=["context"])


class HarnessChoice(Body):
    harness_id: str | None = None


class StandingOut(ContextOut):
    # What its sources have gained since the summary, in words.
    news: list[str]


class VersionOut(Schema):
    summary: str
    actor: str
    created_at: datetime


class PromptIn(Body):
    kind: str = "task"
    label: str
    template: str


class ResearchIn(Body):
    topic: str
    task_id: int | None = None
    # Earlier items to use as sources too.
    item_ids: list[int] = Field([], max_length=1000)
    # How many web pages to read.
    limit: int = 5
    harness_id: str = ""


@router.get("/tasks/{task_id}/context", response=StandingOut, auth=agents_too)
def get_context(request: HttpRequest, task_id: int) -> Task:
    task = find(Task, task_id)
    vars(task)["news"] = news_of(task)
    return task


@router.get("/tasks/{task_id}/context/brief", auth=agents_too)
def get_brief(request: HttpRequest, task_id: int) -> dict[str, str]:
    """All that an agent needs to take the task up, within the context budget."""
    return {"markdown": task_brief(find(Task, task_id), with_work=True)}


@router.get("/tasks/{task_id}/context/versions", response=list[VersionOut], auth=agents_too)
def list_versions(request: HttpRequest, task_id: int) -> list[SummaryVersion]:
    """The summary's latest 200 versions, newest first."""
    return summary_versions(find(Task, task_id))


@router.post("/tasks/{task_id}/context/refresh", response={201: RunOut})
def refresh_context(request: HttpRequest, task_id: int, body: HarnessChoice | None = None) -> Status[Run]:
    """Queues a read-only run that rewrites the summary and next steps. If its answer is unusable, `error` says why."""
    return Status(201, services.refresh_context(find(Task, task_id), body.harness_id if body else None))


@router.post("/tasks/{task_id}/summary/refresh", response={201: RunOut})
def name_from_slack(request: HttpRequest, task_id: int, body: HarnessChoice | None = None) -> Status[Run]:
    """Queues a read-only run that names and summarises the task from its Slack thread."""
    return Status(201, services.name_from_slack(find(Task, task_id), body.harness_id if body else None))


@router.post("/research", response={201: ItemOut}, auth=agents_too)
def research(request: HttpRequest, body: ResearchIn, waiting: Query[Waiting]) -> Status[Item]:
    """Researches a topic into an item. With a harness, a run then rewrites the report: see `/items/{id}/runs`."""
    task = find(Task, body.task_id) if body.task_id else None
    item = services.research(body.topic, body.harness_id, task=task, item_ids=body.item_ids, limit=body.limit)
    return Status(201, waiting.for_item(item))


@router.get("/items/{item_id}/runs", response=list[RunOut])
def list_item_runs(request: HttpRequest, item_id: int) -> QuerySet[Run]:
    """The latest 20 runs that were asked about the item, newest first."""
    return find_item(item_id).runs.with_session()[:20]


@router.get("/prompts", response=list[PromptIn])
def list_prompts(request: HttpRequest, task_id: int | None = None) -> list[SavedPrompt]:
    """The one-click prompts; with `task_id`, those that the task offers."""
    return prompts.Variables.of(find(Task, task_id)).offered() if task_id else AGENT_PROMPTS.get()


@router.post("/prompts", response={201: PromptIn})
def save_prompt(request: HttpRequest, body: PromptIn) -> Status[PromptIn]:
    """Saves a one-click prompt, in place of any with the same label."""
    prompts.save_prompt(SavedPrompt(**body.model_dump()))
    return Status(201, body)


@router.delete("/prompts/{path:label}", response={204: None})
def remove_prompt(request: HttpRequest, label: str) -> Status[None]:
    prompts.remove_prompt(label)
    return Status(204, None)
