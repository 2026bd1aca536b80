"""Having an agent write a summary, name a task, or word the findings of research."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.context import questions
from agents.harnesses.services import choose_harness
from agents.options import AUTO_REFRESH_SUMMARY
from agents.runs.models import Run
from agents.runs.services import ask_read_only
from items.models import Item, Source
from items.news import news_of
from items.services.research import start_research
from items.signals import item_fetched
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.models import Task
from tasks.services.timeline import record


def refresh_context(task: Task, harness_id: str | None = None) -> Run:
    """Ask an agent to rewrite the task's summary and next steps."""
    run = Run(task=task, kind=Run.Kind.REFRESH_CONTEXT)
    run.prompt = questions.summary_question(task)
    return ask_read_only(run, harness_id, "context_refresh", _("Asked %(name)s for a new summary"))


def name_from_slack(task: Task, harness_id: str | None = None) -> Run:
    """Write the summary from its Slack thread, and the title too, unless a person has given one."""
    if not (link := task.associations.live().filter(item__source=Source.SLACK).order_by("-is_origin", "-id").first()):
        raise Refused(_("Task %(id)s has no Slack thread.") % {"id": task.pk})
    run = Run(task=task, item_id=link.item_id, kind=Run.Kind.SUMMARIZE_SLACK)
    if not link.item.text:
        raise Refused(_("The thread has not been fetched; refresh it, or paste its text."))
    run.prompt = questions.naming_question(link.item)
    return ask_read_only(run, harness_id, "summary_requested", _("Asked %(name)s to name and summarise it"))


def research(
    topic: str, harness_id: str = "", task: Task | None = None, item_ids: Sequence[int] = (), limit: int = 5
) -> Item:
    """Start research on a topic. With a harness, that agent words the findings once the sources are read."""
    if harness_id:
        provenance.require_person(_("Only a person can start a run; research without a harness."))
        choose_harness(harness_id)
    return start_research(topic, task, harness_id=harness_id, item_ids=item_ids, limit=limit)


def refresh_if_behind(task_id: int) -> None:
    task = Task.objects.in_flight().exclude(summary="").filter(pk=task_id).first()
    if task and AUTO_REFRESH_SUMMARY.get() and news_of(task, only_changes=True):
        with _noting_refusal("context_refresh_failed", task_id):
            refresh_context(task)


@receiver(item_fetched)
def go_on_from_fetch(item: Item, has_news: bool, **kwargs: object) -> None:
    links = list(item.associations.live().select_related("task").defer("imported_text"))
    for link in links:
        if link.awaits_naming:
            with _noting_refusal("summary_failed", link.task_id):
                name_from_slack(link.task)
            with transaction.atomic():
                item.associations.filter(pk=link.pk).update(awaits_naming=False)
        elif has_news:
            refresh_if_behind(link.task_id)
    if item.request.get("harness_id") and not item.is_wanted_by_agent:
        run = Run(task=links[-1].task if links else None, item=item, kind=Run.Kind.RESEARCH)
        run.prompt = questions.research_question(item)
        with _noting_refusal("research_failed", run.task_id):
            ask_read_only(run, item.request["harness_id"], "run_queued", _("Asked %(name)s to word the findings"))


@contextmanager
def _noting_refusal(event: str, task_id: int | None) -> Iterator[None]:
    """Record a refusal in the timeline, for work that nobody is waiting for."""
    try:
        yield
    except Refused as cause:
        with transaction.atomic():
            record(event, _("No agent was asked. %(cause)s") % {"cause": cause}, task_id)
