"""What the autopilot has landed, what waits for a person and why, and what it has cost."""

from dataclasses import dataclass, field
from decimal import Decimal

from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from agents.autopilot.models import Autopilot
from agents.autopilot.services import claimable, is_proposed, matching
from agents.runs.models import Run
from agents.runs.usage.totals import Usage, total
from agents.workflows.models import Enrollment, Visit, is_enrolled
from tasks.lib.errors import Refused
from tasks.models import Dependency, Gate, Status, Task, TaskRepository

MOST_ROWS = 500
MOST_LISTED = 100


@dataclass
class Row:
    task: Task
    why: str = ""
    step: str = ""
    cost: Decimal | None = None
    gate: Gate | None = None
    can_resume: bool = False


@dataclass
class Report:
    autopilot: Autopilot
    usage: Usage
    landed: list[Row] = field(default_factory=list)
    waiting: list[Row] = field(default_factory=list)
    working: list[Row] = field(default_factory=list)
    # Finished or stopped without landing.
    ended: list[Row] = field(default_factory=list)
    # The last three are tasks that match the filter, and were not taken.
    ready: list[Row] = field(default_factory=list)
    blocked: list[Row] = field(default_factory=list)
    left: list[Row] = field(default_factory=list)


def report_of(autopilot: Autopilot) -> Report:
    report = Report(autopilot, total(autopilot.runs))
    taken = _taken(autopilot)
    costs = dict(
        Run.objects.filter(visit__enrollment__in=taken)
        .order_by()
        .values_list("visit__enrollment")
        .annotate(Sum("cost"))
    )
    steps = dict(Visit.objects.live().filter(enrollment__in=taken).values_list("enrollment", "name"))
    gates = {
        gate.task_id: gate
        for gate in Gate.objects.open().filter(task__in=taken.filter(ended_at=None).values("task")).reverse()
    }
    queued = Run.objects.queued().filter(visit__enrollment__in=taken).with_session().defer("prompt")
    waits = {run.task_id: run.waiting_reason for run in queued}
    for each in taken.select_related("task").defer("frozen", "task__description")[:MOST_ROWS]:
        row = Row(each.task, each.reason, steps.get(each.pk, ""), costs.get(each.pk), gates.get(each.task_id))
        if row.gate and not each.ended_at:
            question = "" if row.gate.kind == Gate.Kind.PARKED else row.gate.title
            row.why = " ".join(f"{question} {row.gate.detail.get('reason', '')}".split())
            report.waiting.append(row)
        elif each.landed:
            row.why = each.landed
            report.landed.append(row)
        elif each.ended_at:
            row.why, row.gate = row.why or _("Its workflow has finished, and landed nothing."), None
            row.can_resume = each.status == Enrollment.Status.STOPPED and not each.task.resolution
            report.ended.append(row)
        else:
            row.why = row.why or waits.get(each.task_id, "")
            (report.blocked if each.status == Enrollment.Status.BLOCKED else report.working).append(row)
    try:
        _add_the_rest(report)
    except Refused:  # Its filter names a person or a task that is gone.
        return report
    return report


def _taken(autopilot: Autopilot) -> QuerySet[Enrollment]:
    """Return the enrollments to report. The latest start also has those that earlier starts left unfinished."""
    own = Q(autopilot=autopilot)
    if autopilot == Autopilot.objects.first():
        is_latest = ~Exists(Enrollment.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk")))
        is_cut_off = Q(is_latest, status=Enrollment.Status.STOPPED, task__resolution="")
        own |= Q(autopilot__isnull=False) & (Q(ended_at=None) | is_cut_off | Q(ended_at__gt=autopilot.started_at))
    return Enrollment.objects.filter(own, task__deleted_at=None)


def _add_the_rest(report: Report) -> None:
    autopilot = report.autopilot
    report.ready = [Row(task) for task in claimable(autopilot).defer("description")[:MOST_LISTED]]
    rest = matching(autopilot).filter(~is_enrolled("pk")).defer("description").order_by("urgency", "due", "id")
    blocked = list(rest.filter(status=Status.BLOCKED)[:MOST_LISTED])
    links = list(
        Dependency.objects.live().filter(after__in=blocked, before__resolution="").values_list("after", "before")
    )
    for task in blocked:
        others = ", ".join(f"#{before}" for after, before in links if after == task.pk)
        report.blocked.append(
            Row(task, _("It waits on %(others)s.") % {"others": others} if others else _("The task is on hold."))
        )
    facts = {
        "is_proposed": is_proposed(autopilot),
        "has_repository": Exists(TaskRepository.objects.filter(task=OuterRef("pk"))),
    }
    for task in (
        rest.filter(status=Status.OPEN)
        .exclude(pk__in=claimable(autopilot).values("pk"))
        .annotate(**facts)[:MOST_LISTED]
    ):
        why = _("Its repository has no such workflow.") if task.has_repository else _("It has no repository.")  # type: ignore[attr-defined]
        proposed = _("An agent made or changed it. Edit it or comment on it, and it is taken.")
        report.left.append(Row(task, proposed if task.is_proposed else why))  # type: ignore[attr-defined]
