"""Signal receivers by which landings follow tasks, runs and worktrees."""

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.job_queue.services import stop_job
from agents.runs.models import Run
from agents.signals import landing_order_wanted, run_ended, worktree_checked_out, worktree_cleaning_up
from agents.worktrees.models import Worktree
from reviews.landing import unlanded
from reviews.landing.waiting import waiting_for_approval
from tasks import signals
from tasks.lib.errors import Refused
from tasks.models import Task
from tasks.services.checks import store_outcome
from tasks.services.tasks import reopen, was_closed_since


@receiver(worktree_checked_out)
def give_reverted_work_back(worktree: Worktree, **kwargs: object) -> None:
    unlanded.note_checked_out(worktree.pk)


@receiver(worktree_cleaning_up)
def keep_unlanded_work(worktree: Worktree, **kwargs: object) -> None:
    unlanded.require_landed(worktree)


@receiver(run_ended)
def reopen_for_more_work(run: Run, **kwargs: object) -> None:
    """Reopen a closed task whose agent has changed files, unless a person closed it during that turn."""
    if run.kind != Run.Kind.CHAT or not run.changed_count:
        return
    task = Task.objects.exclude(resolution="").filter(pk=run.task_id or 0).first()
    if task and not was_closed_since(task, run.created_at):
        reopen(task, _("Reopened it, since its agent has changed more files"))
        for check in task.checks.exclude(command="").exclude(met_at=None):
            store_outcome(check, False, _("Stale: the task was reopened for more work."))


@receiver(landing_order_wanted)
def place_waiting_work(task_ids: list[int], **kwargs: object) -> dict[int, int]:
    return {each.task.pk: place for place, each in enumerate(waiting_for_approval())} if task_ids else {}


@receiver(signals.task_deleting)
def keep_task_in_use(task: Task, **kwargs: object) -> None:
    if job := task.landings.active().first() or task.verifications.running().first():
        raise Refused(_("%(name)s is under way; wait for it, or stop it.") % {"name": job})
    for waiting in task.verifications.queued():
        stop_job(waiting)


@receiver(signals.tasks_merging)
def keep_merged_task_in_use(source: Task, **kwargs: object) -> None:
    keep_task_in_use(source)
