"""Outside sessions in the search index. Our own are there by their runs."""

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.monitor.models import MonitoredSession
from tasks.models import SearchDocument
from tasks.search import index as search_index

SESSION = search_index.Kind(
    "session",
    _("Outside sessions"),
    icon="radar",
    url_of=lambda found: reverse("monitored", args=[found.object_id]),
    is_private=True,
)


def index(monitored: MonitoredSession, parts: dict[int, str], replacing: bool) -> None:
    if replacing:
        drop(monitored)
    facts = {"kind": SESSION.name, "object_id": monitored.pk, "task": monitored.task, "title": monitored.title}
    if not monitored.is_ours:
        search_index.put([SearchDocument(part=part, body=body, **facts) for part, body in parts.items()])


def drop(monitored: MonitoredSession) -> None:
    search_index.drop(SESSION, [monitored.pk])


def follow_task(monitored: MonitoredSession) -> None:
    """Give the session's documents its task, which decides which agent may find them."""
    SearchDocument.objects.filter(kind=SESSION.name, object_id=monitored.pk).update(task=monitored.task)
