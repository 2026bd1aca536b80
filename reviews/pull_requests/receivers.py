"""Signal receivers by which pull requests follow pushes, fetches, runs and checks."""

from datetime import datetime

from django.db import transaction
from django.db.models.functions import Coalesce
from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.runs.models import Run
from agents.signals import landings_wanted, pull_requests_wanted, run_ended, worktree_cleaning_up
from agents.worktrees.models import Worktree
from agents.worktrees.services import HasUnlandedWork
from items.models import GitHubAccount
from items.models.item import PULL_REQUEST, Item
from items.signals import item_fetched, item_linked
from reviews.landing.models import Landing
from reviews.pull_requests import alerts, jobs
from reviews.pull_requests.models import Alert, TaskPullRequest
from reviews.signals import feedback_sent, pull_request_opened, task_verified
from tasks.lib.background import enqueue
from tasks.models import Task


@receiver(pull_request_opened)
def start_following(task: Task, item: Item, worktree: Worktree, **kwargs: object) -> None:
    pull = TaskPullRequest.objects.update_or_create(task=task, item=item, defaults={"worktree": worktree})[0]
    for each in worktree.pull_requests.whole().filter(pk__lte=pull.pk):  # The push has outdated some alerts.
        alerts.restate(each)


@receiver(item_fetched)
def act_on_fetch(item: Item, **kwargs: object) -> None:
    if item.kind != PULL_REQUEST:
        return
    _adopt(item)
    for pull in jobs.followed().whole().filter(item=item):
        with transaction.atomic():
            alerts.restate(pull)
            jobs.look_soon(pull.pk)


@receiver(item_linked)
def adopt_soon(item: Item, **kwargs: object) -> None:
    """Look at a pull request that was fetched before it was linked."""
    if item.kind == PULL_REQUEST:
        enqueue(adopt_linked, item.pk)


def adopt_linked(item_id: int) -> None:
    if item := Item.objects.filter(pk=item_id).first():
        _adopt(item)


def _adopt(item: Item) -> None:
    """Follow a linked pull request of the task's own branch that the user has opened in another way."""
    linked = item.associations.live().filter(task__resolution="").values("task")
    own = Worktree.objects.active().filter(task__in=linked, branch=item.metadata.get("branch") or "")
    if item.state == "OPEN" and (worktrees := list(own.exclude(pull_requests__item=item))):
        from items.sources.github import learn_own_login  # noqa: PLC0415 - httpx is slow to load

        learn_own_login()
        for worktree in worktrees if item.metadata["author"].lower() == GitHubAccount.own_login().lower() else []:
            with transaction.atomic():
                pull_request_opened.send(Item, task=worktree.task, item=item, worktree=worktree)


@receiver(feedback_sent)
def drop_alert(task: Task, **kwargs: object) -> None:
    for pull in task.pull_requests.open().whole():
        alerts.restate(pull)


@receiver(run_ended)
def go_on_after_fix(run: Run, **kwargs: object) -> None:
    for pk in TaskPullRequest.objects.filter(fix=run).values_list("pk", flat=True):
        jobs.look_soon(pk)


@receiver(task_verified)
def go_on_after_checks(task: Task, **kwargs: object) -> None:
    """Try again what unmet checks have held back."""
    for pull in task.pull_requests.open():
        pull.alerts.filter(kind=Alert.Kind.READY).update(obstacle="")
        jobs.look_soon(pull.pk)


@receiver(worktree_cleaning_up)
def keep_for_review(worktree: Worktree, **kwargs: object) -> None:
    if pull := worktree.pull_requests.open().filter(task__resolution="").first():
        raise HasUnlandedWork(_("%(branch)s is kept until %(name)s is merged.") % {"branch": worktree, "name": pull})


@receiver(pull_requests_wanted)
def name_open_ones(task_ids: list[int], **kwargs: object) -> dict[int, list[str]]:
    names: dict[int, list[str]] = {}
    for task_id, name in (
        TaskPullRequest.objects.open().filter(task__in=task_ids).values_list("task", "item__external_id")
    ):
        names.setdefault(task_id, []).append(name)
    return names


@receiver(landings_wanted)
def date_landings_and_merges(task_ids: list[int], **kwargs: object) -> dict[int, datetime]:
    landings = Landing.objects.filter(task__in=task_ids, kind=Landing.Kind.LAND, parts__is_landed=True)
    merges = TaskPullRequest.objects.filter(task__in=task_ids, item__state="MERGED")
    dated = [
        *landings.values_list("task", Coalesce("ended_at", "created_at")),
        *merges.values_list("task", Coalesce("concluded_at", "created_at")),
    ]
    return dict(sorted(dated))
