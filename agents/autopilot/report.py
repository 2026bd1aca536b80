"""What the autopilot has landed, what waits for a person and why, and what it has cost."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from agents import signals
from agents.autopilot.facts import facts_by_task
from agents.autopilot.models import Autopilot
from agents.autopilot.selection import claimable, is_latest, is_proposed, matching
from agents.autopilot.stacks import Layer, draw_stacks
from agents.runs.models import Run, RunQuerySet
from agents.runs.usage.totals import Usage, by_task, total
from agents.workflows.models import Enrollment, Visit, is_enrolled
from agents.worktrees.models import Worktree
from tasks.lib.errors import Refused
from tasks.models import Check, Dependency, Gate, Status, Task, TaskRepository
from tasks.overview import Overview

MOST_ROWS = 500
MOST_LISTED = 100
SECTIONS = ("waiting", "working", "pull_requests", "landed", "unchanged", "ended", "ready", "blocked", "left")


@dataclass
class Row:
    task: Task
    why: str = ""
    step: str = ""
    cost: Decimal | None = None
    is_cost_estimated: bool = False
    # The names of the agents that have worked on it.
    agents: list[str] = field(default_factory=list)
    gate: Gate | None = None
    can_resume: bool = False
    # Its workflow has finished, and a person has yet to accept the work.
    is_handed_in: bool = False
    # Approving it from here would fail, or would close it with its work unlanded.
    needs_a_look: bool = False

    @property
    def awaits_approval(self) -> bool:
        return self.is_handed_in or bool(
            self.gate and (self.gate.kind == Gate.Kind.WORKFLOW or self.gate.detail.get("lands"))
        )


@dataclass
class Report:
    autopilot: Autopilot
    # Of all the tasks that it tells of, whichever start paid.
    usage: Usage
    # What counts against this start's budget.
    spent: Decimal
    landed: list[Row] = field(default_factory=list)
    # Questions first, then the work to approve, in the order in which it lands.
    waiting: list[Row] = field(default_factory=list)
    working: list[Row] = field(default_factory=list)
    # Their pull requests are open.
    pull_requests: list[Row] = field(default_factory=list)
    # Done, with nothing to land.
    unchanged: list[Row] = field(default_factory=list)
    # Stopped, reverted or closed without landing.
    ended: list[Row] = field(default_factory=list)
    # The last three are tasks that match the filter, and were not taken.
    ready: list[Row] = field(default_factory=list)
    blocked: list[Row] = field(default_factory=list)
    left: list[Row] = field(default_factory=list)
    stacks: list[Layer] = field(default_factory=list)

    @property
    def rows(self) -> list[tuple[str, Row]]:
        return [(name, row) for name in SECTIONS for row in getattr(self, name)]

    @property
    def approvals(self) -> int:
        return sum(row.awaits_approval for row in self.waiting)

    @property
    def unlisted_cost(self) -> Decimal:
        """The part of the cost that no row shows: that of deleted tasks, and of those past the limit."""
        listed = sum((row.cost for _name, row in self.rows if row.cost), Decimal(0))
        return round((self.usage.cost or Decimal(0)) - listed, 4)


def report_of(autopilot: Autopilot) -> Report:
    taken = _taken(autopilot)
    runs = Run.objects.filter(visit__enrollment__in=taken)
    report = Report(autopilot, total(runs), autopilot.spent)
    rows = _rows_of(taken, runs)
    task_ids = [each.task_id for each in rows]
    landings: dict[int, datetime] = facts_by_task(signals.landings_wanted, task_ids)
    pull_requests: dict[int, list[str]] = facts_by_task(signals.pull_requests_wanted, task_ids)
    for each, row in rows.items():
        _place(report, each, row, landings.get(each.task_id), pull_requests.get(each.task_id, []))
    with suppress(Refused):  # Its filter names a person or a task that is gone.
        _add_the_rest(report)
    places: dict[int, int] = facts_by_task(signals.landing_order_wanted, [row.task.pk for row in report.waiting])
    report.waiting.sort(key=lambda row: places.get(row.task.pk, -1))
    report.stacks = draw_stacks(task_ids)
    sections = {row.task.pk: name for name, row in reversed(report.rows)}
    Overview().set_stages([*(row.task for _name, row in report.rows), *(each.task for each in report.stacks)])
    for layer in report.stacks:
        layer.section = sections.get(layer.task.pk, "")
    return report


def _taken(autopilot: Autopilot) -> QuerySet[Enrollment]:
    """Return the enrollments to report. The latest start also has those that earlier starts left unfinished."""
    since = autopilot.started_at
    if later := Autopilot.objects.filter(pk__gt=autopilot.pk).last():
        others = Q(autopilot__gt=autopilot.pk, created_at__range=(since, later.started_at))
    else:
        others = Q(ended_at=None) | Q(ended_at__gt=since) | Q(is_latest(), task__resolution="", task__deleted_at=None)
    return Enrollment.objects.filter(Q(autopilot=autopilot) | others, autopilot__isnull=False)


def _rows_of(taken: QuerySet[Enrollment], runs: RunQuerySet) -> dict[Enrollment, Row]:
    """Make one row for each task, by the last of its enrollments."""
    again = taken.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    listed = taken.filter(~Exists(again), task__deleted_at=None).select_related("task")
    enrollments = list(listed.defer("frozen", "task__description")[:MOST_ROWS])
    rows = {each.task_id: Row(each.task, each.reason) for each in enrollments}
    runs = runs.filter(task__in=rows)
    for usage in by_task(runs, MOST_ROWS):
        row = rows[usage.task_id or 0]
        row.cost, row.is_cost_estimated = usage.cost, bool(usage.runs_with_estimate)
    agents = defaultdict(list)
    worked = runs.filter(was_prompted=True, session__harness__isnull=False).order_by("session__harness__name")
    for task_id, name in worked.values_list("task", "session__harness__name").distinct():
        agents[task_id].append(name)
    live = Visit.objects.live().filter(enrollment__in=enrollments)
    steps = dict(live.values_list("enrollment", "name"))
    gates = {gate.task_id: gate for gate in Gate.objects.open().filter(task__in=rows).reverse()}
    waits = {run.task_id: run.waiting_reason for run in runs.queued().with_session().defer("prompt")}
    latest = set(taken.filter(is_latest(), task__in=rows).values_list("pk", flat=True))
    with_work = set(Worktree.objects.active().filter(task__in=rows).values_list("task", flat=True))
    unticked = set(Check.objects.filter(task__in=rows, command="", met_at=None).values_list("task", flat=True))
    for each in enrollments:
        row, task = rows[each.task_id], each.task
        is_open = each.pk in latest and not task.resolution
        row.step, row.agents = steps.get(each.pk, ""), agents[task.pk]
        row.why = row.why or waits.get(task.pk, "")
        row.gate = None if each.ended_at else gates.get(task.pk)
        row.can_resume = is_open and each.status == Enrollment.Status.STOPPED
        row.is_handed_in = is_open and each.status == Enrollment.Status.DONE and bool(task.submitted_at)
        if row.is_handed_in:
            row.needs_a_look = task.pk in with_work or task.met_count < task.check_count or bool(task.open_blockers)
        else:
            row.needs_a_look = row.awaits_approval and task.pk in unticked
    return {each: rows[each.task_id] for each in enrollments}


def _place(report: Report, each: Enrollment, row: Row, landed_at: datetime | None, pull_requests: list[str]) -> None:
    if row.gate:
        question = "" if row.gate.kind == Gate.Kind.PARKED else row.gate.title
        row.why = " ".join(f"{question} {row.gate.detail.get('reason', '')}".split())
        report.waiting.append(row)
    elif each.landed:
        row.why, row.can_resume, row.is_handed_in = each.landed, False, False
        (report.landed if landed_at and landed_at > each.created_at else report.unchanged).append(row)
    elif not each.ended_at:
        (report.blocked if each.status == Enrollment.Status.BLOCKED else report.working).append(row)
    elif pull_requests and not each.task.resolution:
        row.why, row.is_handed_in = (
            _("It waits for the merge of %(names)s.") % {"names": ", ".join(pull_requests)},
            False,
        )
        report.pull_requests.append(row)
    elif row.is_handed_in:
        row.why = _("Its workflow has finished, and the work waits for your approval.")
        report.waiting.append(row)
    else:
        row.why = row.why or _("Its workflow has finished, and landed nothing.")
        report.ended.append(row)


def _add_the_rest(report: Report) -> None:
    autopilot = report.autopilot
    report.ready = [Row(task) for task in claimable(autopilot).defer("description")[:MOST_LISTED]]
    rest = matching(autopilot).filter(~is_enrolled("pk")).exclude(pk__in=[row.task.pk for _name, row in report.rows])
    rest = rest.exclude(pk__in=claimable(autopilot).values("pk")).defer("description").order_by("urgency", "due", "id")
    blocked = list(rest.filter(status=Status.BLOCKED)[:MOST_LISTED])
    links = list(Dependency.objects.blocking().filter(after__in=blocked).values_list("after", "before"))
    for task in blocked:
        others = ", ".join(f"#{before}" for after, before in links if after == task.pk)
        report.blocked.append(
            Row(task, _("It waits on %(others)s.") % {"others": others} if others else _("The task is on hold."))
        )
    facts = {
        "is_proposed": is_proposed(autopilot),
        "has_repository": Exists(TaskRepository.objects.filter(task=OuterRef("pk"))),
    }
    for task in rest.filter(status=Status.OPEN).annotate(**facts)[:MOST_LISTED]:
        why = _("Its repository has no such workflow.") if task.has_repository else _("It has no repository.")  # type: ignore[attr-defined]
        proposed = _("An agent made or changed it. Edit it or comment on it, and it is taken.")
        report.left.append(Row(task, proposed if task.is_proposed else why))  # type: ignore[attr-defined]
