"""Suggests closing the tasks whose issues and pull requests are all finished."""

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from items.models.item import ISSUE, PULL_REQUEST, Source
from items.models.links import Association
from tasks.inbox import Action, Entry, Kind, going_through_checks
from tasks.models import Status, Task


def _with_finished_items() -> QuerySet[Task]:
    links = Association.objects.filter(removed_at=None, item__removed_at=None, item__source=Source.GITHUB)
    finished = links.filter(item__state__in=["CLOSED", "MERGED"]).values("task")
    unfinished = links.filter(task=OuterRef("pk"), item__kind__in=[ISSUE, PULL_REQUEST], item__state__in=["OPEN", ""])
    # A task in review is listed already. Excluding, unlike `in_flight`, makes SQLite start from the items.
    tasks = Task.objects.filter(~Exists(unfinished), pk__in=finished)
    return (
        tasks.exclude(status__in=[Status.DONE, Status.CANCELLED, Status.IN_REVIEW]).order_by("-pk").defer("description")
    )


def _closing(task: Task) -> Entry:
    done = {"status": Status.DONE}
    close = Action("close", "set_task_status", _("Mark it done"), reverse("task_update", args=[task.pk]), done, done)
    reason = _("Its issues and pull requests are all closed or merged.")
    if unmet := task.check_count - task.met_count:
        reason += " " + _("Checks not met: %(count)s.") % {"count": unmet}
        close = going_through_checks(task.pk)
    return Entry(task, reason, [close], f"{task.get_absolute_url()}?tab=context")


FINISHED_ITEMS = Kind(
    "close_task_finished_items", gettext_lazy("Finished on GitHub"), 100, _with_finished_items, _closing, "pk"
)
