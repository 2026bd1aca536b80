"""Sends approved work on to land, in order. A refusal is stored with its task, and stops no other."""

import time
from collections.abc import Callable, Collection
from functools import partial

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from reviews.landing import services as landing_services
from reviews.landing.waiting import about_to_land, blockers_first
from reviews.morning.entries import Entry, entries
from reviews.morning.models import Approval
from reviews.morning.services import LOCK
from reviews.morning.submissions import Submission
from reviews.pull_requests.services import propose
from reviews.verification.integrity.services import Review
from tasks.lib import provenance
from tasks.lib.errors import Outdated, Refused
from tasks.lib.locks import locked
from tasks.models import Gate, Task
from tasks.services.checks import tick_check
from tasks.services.gates import answer_gate
from tasks.services.tasks import approve_task
from tasks.services.timeline import record

Finish = Approval.Finish
# How long work with no workflow lets the workflows ahead of it queue their landings.
SECONDS_TO_KEEP_ORDER = 10


def land_approved() -> list[int]:
    """Release every approval, in the list's order, and return the ids of their tasks."""
    provenance.require_person(_("Only a person can land a task, or open its pull request."))
    with locked(LOCK):
        if not (approved := [each for each in entries() if each.is_approved]):
            raise Refused(_("No task is approved."))
        # All are read first, since the first landing moves the base of those above it.
        read: list[Submission] = []
        for entry in approved:
            try:
                read.append(_as_approved(entry))
            except Refused as refusal:
                assert entry.approval
                entry.approval.released_at, entry.approval.error = timezone.now(), str(refusal)
                _save(entry.approval)
        for submission in read:
            _attempt(submission.task, partial(_release, submission))
    return [each.task.pk for each in approved]


def land_together(tasks: Collection[Task], method: str = "", push: bool | None = None) -> list[int]:
    """Queue the landings of these tasks, each after its blockers, and return their ids in that order."""
    provenance.require_person(_("Only a person can land a task, or open its pull request."))
    method = landing_services.chosen_method(method)
    with locked(LOCK):
        waiting = {each.task.pk: each for each in entries()}
        ordered = _in_order(tasks, list(waiting))
        for task in ordered:
            _attempt(task, partial(_land, task, waiting.get(task.pk), method, push))
    return [each.pk for each in ordered]


def _as_approved(entry: Entry) -> Submission:
    submission = Submission(entry)
    if not (entry.approval and submission.is_covered_by(entry.approval)):
        raise Outdated(_("It has changed since you approved it. Look at it again."))
    if submission.obstacle:
        raise Refused(submission.obstacle)
    return submission


def _release(submission: Submission) -> None:
    entry, task, accept = submission.entry, submission.task, submission.review.fingerprint
    if entry.visit and entry.visit.gate:
        _approve_gate(entry.visit.gate, submission.review, accept, [each.pk for each in entry.unticked])
        return
    for check in entry.unticked:
        tick_check(check)
    expected = landing_services.fingerprint(submission.works)
    if submission.finish == Finish.CLOSE:
        approve_task(task)
    elif submission.finish == Finish.PULL_REQUEST:
        propose(task, expected=expected, accept=accept)
    else:
        _let_workflows_queue()
        landing_services.land(task, expected=expected, accept=accept, push=submission.finish == Finish.PUSH)


def _land(task: Task, entry: Entry | None, method: str, push: bool | None) -> None:
    """Approve the task's gate if that does just what was asked, so that its workflow goes on. Else land it here."""
    if entry and entry.visit and entry.visit.gate and not method:
        submission = Submission(entry)
        asked = {None: (Finish.LAND, Finish.PUSH, Finish.CLOSE), False: (Finish.LAND,), True: (Finish.PUSH,)}
        if submission.finish in asked[push]:
            if submission.obstacle:
                raise Refused(submission.obstacle)
            _approve_gate(entry.visit.gate, submission.review)
            return
    _let_workflows_queue()
    landing_services.land(task, method=method, push=push)


@transaction.atomic
def _approve_gate(gate: Gate, review: Review, accept: str = "", tick: Collection[int] = ()) -> None:
    review.require_accepted(accept)
    # The gate's own lines date from when it opened, and are not those that were shown here.
    gate.refresh_from_db()
    if gate.detail.pop("accepts", None):
        gate.save(update_fields=["detail"])
    answer_gate(gate, approve=True, tick=tick)


def _attempt(task: Task, release: Callable[[], None]) -> None:
    """Release one task, and only then note that, so that a crash in between loses no approval."""
    began = timezone.now()
    approval = Approval.objects.filter(task=task).first() or Approval(task=task, approved_at=began)
    approval.released_at, approval.error = began, ""
    try:
        release()
    except Refused as refusal:
        approval.error = str(refusal)
    _save(approval)


@transaction.atomic
def _save(approval: Approval) -> None:
    approval.save()
    if approval.error:
        words = _("Could not send it on to land. %(why)s") % {"why": approval.error}
        record("approval_refused", words, approval.task_id)
    else:
        record("approval_released", _("Sent it on to land"), approval.task_id)


def _let_workflows_queue() -> None:
    deadline = time.monotonic() + SECONDS_TO_KEEP_ORDER
    while any(not each.task.open_blockers for each in about_to_land()) and time.monotonic() < deadline:
        time.sleep(0.05)


def _in_order(tasks: Collection[Task], waiting: list[int]) -> list[Task]:
    """Put the tasks that wait for approval in the list's order, then the others as given, each after its blockers."""
    places = {pk: place for place, pk in enumerate(waiting)}
    by_id = {each.pk: each for each in sorted(tasks, key=lambda each: places.get(each.pk, len(places)))}
    return [by_id[pk] for pk in blockers_first(list(by_id))]
