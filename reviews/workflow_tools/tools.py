"""The tools `verify` and `land`. Each finds its own job again after a crash, so none is started twice."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.plans.services import pick
from agents.workflows.built_in import visit_of
from agents.workflows.definition import FAILED, PASSED
from agents.workflows.extensions.plugin_api import Call, PluginApi
from agents.workflows.models import Visit
from reviews.diffs.work import Work, worktrees_of
from reviews.landing import services as landing_services
from reviews.landing.failure_text import failure_in_words
from reviews.landing.models import Landing
from reviews.landing.turns import NotItsTurn, require_turn
from reviews.landing.waiting import was_approved_after_another
from reviews.preparation.models import Preparation
from reviews.pull_requests.services import Preview, propose
from reviews.stacks.graph import LANDED, QUEUED
from reviews.stacks.steering import wait_for_blockers
from reviews.verification import services as verifying
from reviews.verification.defaults import skip_untouched
from reviews.verification.integrity.services import for_a_gate, review_of
from reviews.verification.models import Fault, Procedure, Step
from reviews.verification.staleness import expire_stale
from reviews.workflow_tools.approval import approval_of, ask_for_approval, need_of_a_person
from reviews.workflow_tools.finishing import finish_of, is_being_drafted
from tasks.models import Repository, Task
from tasks.services.tasks import close_as_approved

# How often a landing is tried whose base moves while its checks run.
TRIES = 3


def register(agentic: PluginApi) -> None:
    agentic.tool(verify)
    agentic.tool(is_for_whole_task=True)(land)


def verify(step: Call) -> tuple[str, str]:
    """Runs the task's check commands. Passes that still hold for the files are not run again."""
    visit = visit_of(step)
    task, side = visit.enrollment.task, visit.worktree
    _wait_for_preparing(step, task)
    if not (job := task.verifications.filter(worktree=side, created_at__gte=visit.began_at).first()):
        if worktrees := worktrees_of(task):
            verifying.plan(task, worktrees)
        untouched = [] if worktrees else skip_untouched(task)
        if not (commands := task.checks.exclude(command="").exclude(pk__in=untouched)).exists():
            return PASSED, _("No check has a command, so nothing was run.")
        expire_stale(task)
        if not side and not commands.filter(met_at=None).exists():
            return PASSED, _("Its checks have passed on these files.")
        job = verifying.verify(task, side)
    return _ending(step, job, " ".join(filter(None, [_("Its checks passed."), job.notice])))


def land(step: Call, finish: str = "") -> tuple[str, str]:
    """Lands, pushes or proposes the work, as its repository says. Unless just approved, it needs a check command."""
    visit = visit_of(step)
    task = visit.enrollment.task
    _wait_for_preparing(step, task)
    finish = finish_of(task, finish)
    tries = list(task.landings.exclude(kind=Landing.Kind.REVERT).filter(created_at__gte=visit.began_at)[:TRIES])
    if not tries and task.resolution and visit.enrollment.landed:
        return PASSED, visit.enrollment.landed
    if tries and tries[0].ended_at and not task.resolution and not _is_its_turn(task, tries[0]):
        wait_for_blockers(step, visit, QUEUED)  # What was ahead of it has not landed, which no agent can mend.
    if not tries or (len(tries) < TRIES and _has_base_moved(tries[0])):
        if task.landings.active().exists():
            step.wait()
        if unmet := list(task.checks.filter(command="", met_at=None)[:20]):
            lines = (f"- {each.pk}: {each}" for each in unmet)
            return FAILED, "\n".join(
                [_("These checks are not ticked. Meet each, then tick it with its evidence."), *lines]
            )
        approved_at = approval_of(visit)
        why = need_of_a_person(visit, task, approved_at)
        if (review := review_of(task)).waiting:
            advice = _("Landing it from this gate accepts the lines that are shown.")
            ask_for_approval(step, visit, f"{why} {review.notice} {advice}".strip(), for_a_gate(review))
        if why:
            ask_for_approval(step, visit, f"{why} {_('Look at the diff; resuming lands it.')}")
        if finish != Repository.Finish.PULL_REQUEST and was_approved_after_another(task):
            step.wait(0)
        for plan in task.plans.unpicked(task):
            pick(plan, task.pk)
        try:
            if finish != Repository.Finish.PULL_REQUEST:
                tries = [landing_services.land(task, push=finish == Repository.Finish.PUSH)]
            elif any(Work.of(each).stack_base() for each in worktrees_of(task)):
                wait_for_blockers(step, visit, LANDED)
            elif (verified := verify(step))[0] == FAILED:  # No check runs as a pull request is opened.
                return verified
            elif is_being_drafted(Preview(task)):
                step.wait()
            else:
                tries = [propose(task)]
        except NotItsTurn:
            wait_for_blockers(step, visit, QUEUED)
        except landing_services.NothingToLand:
            if task.open_blockers:
                wait_for_blockers(step, visit, LANDED)
            if (verified := verify(step))[0] == FAILED:
                return verified
            if not approved_at:
                ask_for_approval(step, visit, _("It has changed no file. Resuming closes it as done."))
            return PASSED, _close_unchanged(visit, task)
    return _ending(step, tries[0], tries[0].where_landed)


def _is_its_turn(task: Task, landing: Landing) -> bool:
    """Return whether all that comes before the task has landed, so that the end of its landing is its own."""
    if landing.kind != Landing.Kind.LAND or landing.status == Landing.Status.SUCCEEDED:
        return True
    if task.open_blockers and landing.status == Landing.Status.FAILED:
        return False
    try:
        require_turn(task, [Work.of(each) for each in worktrees_of(task)])
    except NotItsTurn:
        return False
    return True


def _close_unchanged(visit: Visit, task: Task) -> str:
    expire_stale(task)
    with transaction.atomic():
        close_as_approved(task)
        visit.enrollment.row().update(landed=(words := _("It is done, and changed no file.")))
    return words


def _ending(step: Call, job: Procedure, passed: str) -> tuple[str, str]:
    if job.is_active:
        step.wait()
    if job.status == job.Status.SUCCEEDED:
        return PASSED, passed
    if job.status == job.Status.FAILED and job.fails_on_base and not job.is_fixable:
        if not _was_resumed_on_a_red_base(visit_of(step), job):
            step.park(f"{job.error} {_('Resuming tries again, and hands it to the agent if it still fails.')}")
    elif job.status == job.Status.CANCELLED or not job.is_fixable:
        step.park(job.error or _("%(name)s was stopped.") % {"name": job})
    return FAILED, failure_in_words(job)


def _was_resumed_on_a_red_base(visit: Visit, job: Procedure) -> bool:
    """Return whether a person has resumed this workflow after it parked for a failure of the base."""
    earlier = Step.objects.filter(
        fault=Fault.BASE,
        process__task=job.task_id,
        process__created_at__range=(visit.enrollment.created_at, job.created_at),
    )
    resumed = visit.enrollment.visits.filter(
        allowed_at__gt=min((each.process.created_at for each in earlier), default=job.created_at)
    )
    return earlier.exists() and resumed.exists()


def _wait_for_preparing(step: Call, task: Task) -> None:
    if Preparation.objects.active().filter(repository__in=task.repository_ids).exists():
        step.wait(2)


def _has_base_moved(landing: Landing) -> bool:
    if landing.status != Landing.Status.FAILED or landing.is_fixable or landing.pushes:
        return False
    return landing.kind == Landing.Kind.LAND and any(
        part.base and not part.is_landed and part.present_base().local_tip != part.local_base
        for part in landing.parts.all()
    )
