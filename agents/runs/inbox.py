"""The inbox's entries for runs that have failed, and for turns that ended with a question."""

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, Value, When
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.runs.models import Run
from tasks.inbox import Action, Entry, Kind
from tasks.models import Dismissal, Gate, Status, Task
from tasks.models.task import is_in_flight
from tasks.stages import Activity, Stage


def _failed_runs() -> QuerySet[Run]:
    """Return the failed runs that no other has followed, and that no gate asks about."""
    is_later = Q(turn_at__gt=OuterRef("turn_at")) | Q(turn_at=OuterRef("turn_at"), pk__gt=OuterRef("pk"))
    later = Run.objects.begun().filter(is_later, kind=OuterRef("kind"))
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


def last_turn(field: str = "task") -> Subquery:
    """Select the id of the turn of a task that began last."""
    turns = Run.objects.chats().begun().filter(task=OuterRef(field))
    return Subquery(turns.values("pk")[:1])


def _questions() -> QuerySet[Run]:
    """Return the last turns that ended with a question. One that comes with verified work is only an offer."""
    asking = Run.objects.filter(pk__in=Run.objects.filter(question__gt="").values("pk")).filter(
        is_in_flight("task"),
        ~Exists(Run.objects.active().chats().filter(task=OuterRef("task"))),
        ~Exists(Gate.objects.open().filter(task=OuterRef("task"))),
        # A question that was dismissed no longer sets the stage.
        ~Exists(Dismissal.objects.filter(kind=QUESTIONS.name, object_id=OuterRef("pk"))),
        ~Q(task__status=Status.IN_REVIEW, changed_count__gt=0),
        pk=last_turn(),
        status=Run.Status.SUCCEEDED,
        visit=None,
    )
    return asking.select_related("task").defer("prompt", "task__description")


def _question(run: Run) -> Entry:
    url = reverse("task", args=[run.task_id])
    answer = Action(f"answer:{run.pk}", "answer_agent", _("Answer"), url, None, {"run_id": run.pk})
    return Entry(run.task, run.question, [answer], url)


QUESTIONS = Kind("agent_question", gettext_lazy("Agents’ questions"), 11, _questions, _question, "task", Stage.ASKING)
FAILED_RUNS = Kind(
    "failed_run",
    gettext_lazy("Failed runs"),
    30,
    _failed_runs,
    _failure,
    "task",
    Case(When(kind=Run.Kind.CHAT, then=Value(Stage.FAILED.value)), default=Value("")),
)
Activity(Stage.WORKING, lambda: Run.objects.active().chats().filter(task__isnull=False))
