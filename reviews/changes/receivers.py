"""Records changes as work is verified, proposed, landed and reverted."""

from collections.abc import Callable
from functools import partial

from django.dispatch import receiver

from agents.worktrees.models import Worktree
from items.models.item import PULL_REQUEST, Item
from items.signals import item_fetched
from reviews.changes import recorder
from reviews.changes.recorder import follow_pull_request
from reviews.landing.models import Landing, LandingPart
from reviews.signals import landing_reverted, pull_request_opened, task_verified, work_landed
from tasks.models import Task


@receiver(item_fetched)
def follow_fetched_pull_request(item: Item, **kwargs: object) -> None:
    if item.kind != PULL_REQUEST:
        return
    if item.state in ("MERGED", "CLOSED"):
        from items.sources.github import learn_own_login  # noqa: PLC0415 - httpx is slow to load

        learn_own_login()
    follow_pull_request(item)


@receiver(task_verified)
def note_verified(task: Task, **kwargs: object) -> None:
    recorder.note_verified(task)


@receiver(pull_request_opened)
def note_proposed(task: Task, item: Item, worktree: Worktree, **kwargs: object) -> None:
    recorder.note_proposed(task, item, worktree)


@receiver(work_landed)
def note_landed(landing: Landing, parts: list[LandingPart], **kwargs: object) -> Callable[[], None]:
    return partial(recorder.note_landed, landing, parts, recorder.facts_of(parts))


@receiver(landing_reverted)
def note_reverted(landing: Landing, **kwargs: object) -> None:
    recorder.note_reverted(landing)
