"""What a workflow's gate says of the work. It follows the task for as long as the gate is open."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from agents.workflows.models import Visit
from agents.worktrees.commits import some_of
from tasks.lib.errors import Refused
from tasks.models import Gate, Task


def gate_summary(task: Task, notice: str = "") -> str:
    if not task.worktrees.active().filter(is_untrusted=False).exists():
        return ""
    checks = list(task.checks.all())
    facts = {"met": sum(bool(each.met_at) for each in checks), "all": len(checks)}
    parts = [_("%(met)s of %(all)s checks are met.") % facts] if checks else []
    if unticked := [str(each) for each in checks if not each.command and not each.met_at]:
        parts.append(_("It cannot land until you or the agent tick: %(checks)s.") % {"checks": some_of(unticked)})
    if not any(each.command for each in checks):
        parts.append(_("No check has a command, so nothing has been verified."))
    if flaky := [str(each) for each in checks if each.is_flaky]:
        parts.append(_("Flaky, passed on a retry: %(names)s.") % {"names": some_of(flaky)})
    if skipped := [str(each) for each in checks if each.is_skipped]:
        parts.append(_("Not needed for these files, so not run: %(names)s.") % {"names": some_of(skipped)})
    if plan := task.plans.unpicked(task).first():
        parts.append(_("It is one of the prototypes of plan %(id)s; landing it cancels the others.") % {"id": plan.pk})
    return " ".join(filter(None, [*parts, notice]))


def unticked_checks(task: Task) -> list[dict[str, object]]:
    """List the checks that keep a task from landing until somebody ticks them."""
    return [{"id": each.pk, "text": each.text} for each in task.checks.filter(command="", met_at=None)]


def require_ticked(task: Task) -> None:
    if unticked := unticked_checks(task):
        names = "; ".join(f"{each['text']} ({each['id']})" for each in unticked[:5])
        cause = _("It cannot land with checks that are not ticked: %(checks)s. Tick them, or send it back.")
        raise Refused(cause % {"checks": names})


def asks_to_land(visit: Visit) -> bool:
    """Return whether a yes at the visit's gate lands the work."""
    gate = visit.gate
    return bool(gate and visit.landing_step and (gate.kind == Gate.Kind.WORKFLOW or gate.detail.get("lands")))


def restate(task_ids: Collection[int]) -> None:
    asking = Visit.objects.live().filter(gate__state=Gate.State.OPEN, enrollment__task__in=task_ids)
    for visit in asking.select_related("gate", "enrollment__task"):
        assert visit.gate
        task, detail = visit.enrollment.task, dict(visit.gate.detail)
        if visit.status == Visit.Status.WAITING:
            detail["reason"] = gate_summary(task, detail.get("notice", ""))
        if asks_to_land(visit):
            detail["unticked"] = unticked_checks(task)
        if detail != visit.gate.detail:
            Gate.objects.filter(pk=visit.gate.pk).update(detail=detail)
