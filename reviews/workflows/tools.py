"""The tools `verify` and `land`. Each finds its own job again after a crash, so none is started twice."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.extensions.door import Call, Door
from agents.models import Plan, Run, Visit
from agents.workflows.built_in import visit_of
from agents.workflows.definition import APPROVE, CONDITION, FAILED, GATE, PASSED
from reviews.landing import services as landing_services
from reviews.models import Landing, Procedure
from reviews.review.feedback import failure_in_words
from reviews.verifying import services as verifying
from reviews.verifying.staleness import expire_stale
from reviews.work import require_worktrees, tip_of, worktrees_of
from tasks.models import Task

# How often a landing is tried whose base moves while its checks run.
TRIES = 3


def register(agentic: Door) -> None:
    agentic.tool(verify)
    agentic.tool(is_for_whole_task=True)(land)


def verify(step: Call) -> tuple[str, str]:
    """Runs the task's check commands. Passes that still hold for the files are not run again."""
    visit = visit_of(step)
    task, side = visit.enrollment.task, visit.worktree
    if not (job := task.verifications.filter(worktree=side, created_at__gte=visit.began_at).first()):
        if worktrees := worktrees_of(task):
            verifying.plan(task, worktrees)
        if not (commands := task.checks.exclude(command="")).exists():
            return PASSED, _("No check has a command, so nothing was run.")
        expire_stale(task)
        if not side and not commands.filter(met_at=None).exists():
            return PASSED, _("Its checks have passed on these files.")
        job = verifying.verify(task, side)
    return _ending(step, job, _("Its checks passed."))


def land(step: Call) -> tuple[str, str]:
    """Lands the work and closes the task. Unless a person has just approved it, it needs a check with a command."""
    visit = visit_of(step)
    task = visit.enrollment.task
    tries = list(task.landings.filter(kind=Landing.Kind.LAND, created_at__gte=visit.began_at)[:TRIES])
    if not tries or (len(tries) < TRIES and _has_base_moved(tries[0])):
        if task.landings.active().exists():
            step.wait()
        if unmet := list(task.checks.filter(command="", met_at=None)[:20]):
            lines = (f"- {each.pk}: {each}" for each in unmet)
            return FAILED, "\n".join(
                [_("These checks are not ticked. Meet each, then tick it with its evidence."), *lines]
            )
        if why := _need_of_a_person(visit, task):
            step.park(f"{why} {_('Look at the diff; resuming lands it.')}")
        tries = [landing_services.land(task)]
    where = ", ".join(f"{leg.branch} {leg.result[:8]}" for leg in tries[0].legs.filter(is_landed=True))
    ending = _ending(step, tries[0], _("Landed on %(where)s.") % {"where": where})
    if ending[0] == PASSED:
        with transaction.atomic():
            visit.enrollment.row().update(landed=ending[1])
    return ending


def _ending(step: Call, job: Procedure, passed: str) -> tuple[str, str]:
    if job.is_active:
        step.wait()
    if job.status == job.Status.SUCCEEDED:
        return PASSED, passed
    if job.status == job.Status.CANCELLED or not job.is_fixable:
        step.park(job.error or _("%(name)s was stopped.") % {"name": job})
    return FAILED, failure_in_words(job)


def _has_base_moved(landing: Landing) -> bool:
    if landing.status != Landing.Status.FAILED or landing.is_fixable:
        return False
    return any(
        leg.base and not leg.is_landed and tip_of(leg.store, leg.branch) != leg.base for leg in landing.legs.all()
    )


def _need_of_a_person(visit: Visit, task: Task) -> str:
    """An approval is a gate just before it, or a person's sending it here. It holds for the work as it was then."""
    approved_at = visit.allowed_at
    for earlier in [] if approved_at else visit.line().filter(pk__lt=visit.pk).select_related("gate").reverse():
        if earlier.step.kind == GATE and earlier.outcome == APPROVE and earlier.gate:
            approved_at = earlier.gate.closed_at
        if approved_at or earlier.step.kind != CONDITION:
            break
    if approved_at:
        since = Run.objects.writing().filter(task=task, ended_at__gt=approved_at, changed_count__gt=0)
        return _("An agent has changed the work since you approved it.") if since.exists() else ""
    if visit.enrollment.definition.is_shipped:
        return _("You have not approved it.")
    if task.plans.filter(mode=Plan.Mode.PROTOTYPE).exclude(picked=task).exists():
        return _("It is one of several prototypes, and you have not picked it.")
    verifying.plan(task, require_worktrees(task))
    if not task.checks.exclude(command="").exists():
        return _("No check has a command, so it does not land by itself.")
    return ""
