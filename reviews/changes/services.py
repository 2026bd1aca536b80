"""Creates changes, and moves them from proposed to accepted, rejected or reverted."""

from datetime import datetime, timedelta
from typing import TypedDict, Unpack

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from items.models import Item
from reviews.changes.effort import note_effort
from reviews.changes.models import Change, Intervention
from reviews.landing.models import Landing
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Repository, Task
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

Status = Change.Status
CLOCKS_MAY_DIFFER = timedelta(days=1)
STAMPS: dict[str, str] = {Status.VERIFIED: "verified_at", Status.ACCEPTED: "accepted_at"}
BY_TAG = {"bug": "bugfix", "fix": "bugfix", "documentation": "docs", "tests": "test"} | {
    each: each for each in Change.Class.values
}


class Commit(TypedDict):
    repository_id: int
    branch: str
    sha: str


class ChangeFields(TypedDict, total=False):
    """The values that a write to a change may give."""

    title: str
    change_class: str
    repository_id: int | None
    worktree_id: int | None
    external_ref: str
    notes: str
    human_intervened: bool
    landing: Landing
    pull_request: Item
    commits: list[Commit]


@transaction.atomic
def create_change(
    task: Task,
    status: str = Status.PROPOSED,
    accepted_at: datetime | None = None,
    opened_at: datetime | None = None,
    **fields: Unpack[ChangeFields],
) -> Change:
    """Record a change. A missing title or class is taken from the task and its tags."""
    status = one_of([*Change.OPEN, Status.ACCEPTED], status, _("Status"))
    by_tag = next((BY_TAG[name.lower()] for name in task.tag_names if name.lower() in BY_TAG), Change.Class.FEATURE)
    change = Change(task=task, title=task.title, change_class=by_tag)
    given = {**fields, "opened_at": opened_at}
    _save(change, {name: value for name, value in given.items() if value not in (None, "")})
    record("change_opened", _("Recorded the change “%(title)s”") % {"title": change}, task.pk, change_id=change.pk)
    return move_change(change, status, accepted_at or opened_at)


@transaction.atomic
def update_change(change: Change, **fields: Unpack[ChangeFields]) -> Change:
    change.refresh_from_db()
    _save(change, dict(fields))
    record("change_edited", _("Edited the change “%(title)s”") % {"title": change}, change.task_id, change_id=change.pk)
    return change


@transaction.atomic
def move_change(change: Change, status: str, at: datetime | None = None, because: str = "") -> Change:
    change.refresh_from_db()
    if (status := one_of(Status.values, status, _("Status"))) == change.status:
        return change
    provenance.require_person(_("Only a person can verify, accept, reject or revert a change."))
    if status not in change.moves:
        raise Refused(
            _("A change that is %(status)s cannot become %(wanted)s.") % {"status": change.status, "wanted": status}
        )
    _save(change, {"status": status, STAMPS.get(status, "closed_at"): at or timezone.now()})
    if status in (Status.ACCEPTED, Status.REJECTED):
        # It has some already if it was rejected before, and those that were removed since must not come back.
        noted = set(Intervention.with_removed.filter(change=change).values_list("kind", "created_at"))
        for kind, note, when in note_effort(change):
            if (kind, when) not in noted:
                _intervene(change, kind, note, when)
    words = _("The change “%(title)s” is %(status)s") % {"title": change, "status": status}
    record(f"change_{status}", f"{words}{because and ': '}{because}", change.task_id, change_id=change.pk)
    return change


@transaction.atomic
def reopen_change(change: Change) -> None:
    """Propose a rejected change again, as its pull request was reopened."""
    change.refresh_from_db()
    if change.status == Status.REJECTED:
        _save(change, {"status": Status.PROPOSED, "verified_at": None, "closed_at": None})
        words = _("The change “%(title)s” is proposed again: its pull request was reopened") % {"title": change}
        record("change_proposed", words, change.task_id, change_id=change.pk)


@transaction.atomic
def intervene(change: Change, kind: str = Intervention.Kind.OTHER, note: str = "") -> Change:
    provenance.require_person(_("Only a person can record an intervention."))
    _intervene(change, one_of(Intervention.Kind.values, kind, _("Kind")), note.strip(), timezone.now())
    record("change_intervened", _("Intervened in “%(title)s”") % {"title": change}, change.task_id, change_id=change.pk)
    return change


@transaction.atomic
def remove_intervention(intervention: Intervention, undo: bool = False) -> Change:
    provenance.require_person(_("Only a person can remove or restore an intervention."))
    change = find(Change, intervention.change_id)
    row = Intervention.with_removed.filter(pk=intervention.pk, removed_at__isnull=not undo)
    if row.update(removed_at=None if undo else timezone.now()):
        _recount(change)
        message = (
            _("Restored an intervention in “%(title)s”") if undo else _("Removed an intervention from “%(title)s”")
        )
        record("change_edited", message % {"title": change}, change.task_id, change_id=change.pk)
    return change


@transaction.atomic
def remove_change(change: Change, undo: bool = False) -> None:
    provenance.require_person(_("Only a person can remove a change."))
    Change.with_removed.filter(pk=change.pk).update(removed_at=None if undo else timezone.now())
    message = _("Restored the change “%(title)s”") if undo else _("Removed the change “%(title)s”")
    record("change_edited", message % {"title": change}, change.task_id, change_id=change.pk)


def _intervene(change: Change, kind: str, note: str, at: datetime) -> None:
    validate(intervention := Intervention(change=change, kind=kind, note=note, created_at=at), exclude=["change"])
    intervention.save()
    _recount(change)


def _recount(change: Change) -> None:
    count = change.interventions.count()
    Change.objects.filter(pk=change.pk).update(human_intervened=count > 0, intervention_count=count)
    change.refresh_from_db()


def _save(change: Change, fields: dict[str, object]) -> None:
    if "change_class" in fields:
        fields["change_class"] = one_of(Change.Class.values, str(fields["change_class"]), _("Class"))
    if fields.get("repository_id"):
        find(Repository, fields["repository_id"])
    if fields.get("worktree_id"):
        find(change.task.worktrees.all(), fields["worktree_id"])
    for name, value in fields.items():
        if isinstance(value, datetime) and timezone.is_naive(value):
            value = timezone.make_aware(value)
        setattr(change, name, value)
    change.title = " ".join(change.title.split())
    if change.accepted_at and change.accepted_at > timezone.now() + CLOCKS_MAY_DIFFER:
        raise Invalid(_("A change cannot have been accepted in the future."))
    validate(change, exclude=["task", "repository", "pull_request"])
    change.save()
