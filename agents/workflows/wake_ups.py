"""Asking the engine to look at an enrollment. The row says when; the queue message only makes it sooner."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from agents.job_queue.dispatcher import OFFER_AGAIN_AFTER
from agents.workflows.models import Enrollment, EnrollmentQuerySet
from tasks.lib.background import enqueue_long

MOST_AT_ONCE = 20


def wake(enrollments: EnrollmentQuerySet) -> None:
    """Have the engine look at these enrollments. Call it in the transaction that makes the news."""
    if ids := list(enrollments.active().values_list("pk", flat=True)):
        Enrollment.objects.filter(pk__in=ids).update(wakes=F("wakes") + 1, due_at=timezone.now())
        _offer(ids[:MOST_AT_ONCE])


def wake_task(task_id: int | None) -> None:
    if task_id:
        wake(Enrollment.objects.filter(task=task_id))


def offer_due() -> None:
    """Enqueue the enrollments whose time has come, or whose message died with a worker."""
    due = Enrollment.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    if ids := list(due.values_list("pk", flat=True)[:MOST_AT_ONCE]):
        with transaction.atomic():
            _offer(ids)


def _offer(ids: list[int]) -> None:
    from agents.workflows.engine import advance  # noqa: PLC0415 - it imports this module

    Enrollment.objects.filter(pk__in=ids).update(due_at=timezone.now() + OFFER_AGAIN_AFTER)
    for pk in ids:
        enqueue_long(advance, pk)
