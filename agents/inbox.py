from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.models import Autopilot, Firing, Plan, Process, Run, Worktree
from agents.models.workflow import is_enrolled
from tasks.inbox import Action, Entry, Kind
from tasks.models import Gate, Task


def _failed_runs() -> QuerySet[Run]:
    """Those that nothing has followed, and that no gate asks about."""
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


def _left_behind() -> QuerySet[Worktree]:
    is_closed = Exists(Task.objects.filter(pk=OuterRef("task")).exclude(resolution=""))
    return Worktree.objects.active().filter(is_closed, ~is_enrolled()).select_related("task").defer("task__description")


def _removal(worktree: Worktree) -> Entry:
    url, ids = reverse("worktree_remove", args=[worktree.pk]), {"worktree_id": worktree.pk}
    guard = {"only_if_landed": True}  # It may be pressed long after it was listed.
    remove = Action(f"prune:{worktree.pk}", "remove_worktree", _("Remove the worktree"), url, guard, ids | guard)
    reason = _("The task is closed, and %(branch)s is still checked out.") % {"branch": worktree}
    return Entry(worktree.task, reason, [remove], worktree.task.get_absolute_url())


def _undecided_plans() -> QuerySet[Plan]:
    return Plan.objects.filter(
        Q(run=None) | Q(run__ended_at__isnull=False), accepted_at=None, discarded_at=None
    ).select_related("run")


def _proposal(plan: Plan) -> Entry:
    reason = plan.error.partition("\n")[0] or ngettext(
        "It proposes %(count)s task.", "It proposes %(count)s tasks.", len(plan.steps)
    ) % {"count": len(plan.steps)}
    review = Action(
        f"plan:{plan.pk}", "review_plan", _("Review the plan"), plan.get_absolute_url(), None, {"plan_id": plan.pk}
    )
    return Entry(None, reason, [review], plan.get_absolute_url(), title=str(plan))


def _stopped_autopilots() -> QuerySet[Autopilot]:
    return Autopilot.objects.filter(~Exists(Autopilot.objects.filter(pk__gt=OuterRef("pk"))), stopped_itself=True)


def _stop(autopilot: Autopilot) -> Entry:
    read = Action(f"autopilot:{autopilot.pk}", "read_report", _("See its report"), url := reverse("autopilot"), None)
    return Entry(None, autopilot.stopped_because, [read], url, title=_("The autopilot has stopped"))


def _failed_schedules() -> QuerySet[Firing]:
    """An agent's failed run is listed as that, and a parked workflow has its gate."""
    later = Firing.objects.filter(schedule=OuterRef("schedule"), pk__gt=OuterRef("pk"))
    failed = Firing.objects.filter(~Q(error="") | Q(process__status=Process.Status.FAILED), schedule__removed_at=None)
    return failed.filter(~Exists(later.ended())).select_related("schedule", "process").defer("process__log")


def _schedule_failure(firing: Firing) -> Entry:
    url, ids = reverse("schedule_run", args=[firing.schedule_id]), {"schedule_id": firing.schedule_id}
    again = Action(f"schedule:{firing.pk}", "run_schedule", _("Run it now"), url, ids=ids)
    return Entry(None, firing.cause, [again], firing.get_absolute_url(), title=firing.schedule.name)


Kind("failed_schedule", gettext_lazy("Failed schedules"), 31, _failed_schedules, _schedule_failure)
Kind("autopilot_stopped", gettext_lazy("Autopilot"), 23, _stopped_autopilots, _stop)
Kind("plan", gettext_lazy("Plans"), 22, _undecided_plans, _proposal)
Kind("failed_run", gettext_lazy("Failed runs"), 30, _failed_runs, _failure)
LEFT_BEHIND = Kind("remove_worktree_done_task", gettext_lazy("Worktrees left behind"), 120, _left_behind, _removal)
