from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.runs.models import Run
from tasks.inbox import Action, Entry, Kind
from tasks.models import Gate, Task


def _failed_runs() -> QuerySet[Run]:
    """Return the failed runs that no other has followed, and that no gate asks about."""
    later = Run.objects.filter(pk__gt=OuterRef("pk"), kind=OuterRef("kind"))
    of_open_task = Exists(Task.objects.in_flight().filter(pk=OuterRef("task")))
    runs = Run.objects.filter(of_open_task | Q(task=None, session__is_hidden=False), status=Run.Status.FAILED)
    return (
        runs.filter(
            ~Exists(later.filter(task=OuterRef("task"))),
            ~Exists(later.filter(session=OuterRef("session"))),
            ~Exists(Gate.objects.open().filter(runs=OuterRef("pk"))),
            visit=None,
        )
        .exclude(kind=Run.Kind.PULL_REQUEST)  # Its preview says so, and has other text in its place.
        .select_related("task")
        .defer("prompt", "task__description")
    )


def _failure(run: Run) -> Entry:
    retry = Action(
        f"retry:{run.pk}",
        "retry_run",
        _("Retry"),
        reverse("run_retry", args=[run.pk]),
        {"stay": ""},
        {"run_id": run.pk},
    )
    return Entry(run.task, run.error.partition("\n")[0], [retry], run.get_absolute_url())


Kind("failed_run", gettext_lazy("Failed runs"), 30, _failed_runs, _failure)
