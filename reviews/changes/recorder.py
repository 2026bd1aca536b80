"""Records a change for each landing, and for each of the user's own pull requests."""

import contextlib
from dataclasses import dataclass
from datetime import datetime

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from agents.worktrees.models import Worktree
from items.models import Association, GitHubAccount, Item
from items.models.links import AssociationQuerySet
from items.services.links import repositories_of
from reviews.changes.effort import was_edited_outside
from reviews.changes.models import Change, Intervention
from reviews.changes.services import Commit, create_change, intervene, move_change, reopen_change, update_change
from reviews.landing.models import Landing, LandingPart
from tasks.lib.errors import Refused
from tasks.lib.git import git
from tasks.lib.provenance import Actor
from tasks.models import Task


@dataclass
class Facts:
    """What git says of a landing. It is read before the transaction that records the change."""

    commits: list[Commit]
    is_hand_made: bool


def facts_of(parts: list[LandingPart]) -> Facts:
    commits = [
        Commit(repository_id=part.worktree.repository_id, branch=part.branch, sha=sha)
        for part in parts
        for sha in git(part.store, "rev-list", "--max-count=500", f"{part.base}..{part.result}").split()
    ]
    return Facts(commits, any(map(_is_hand_made, parts)))


def note_landed(landing: Landing, parts: list[LandingPart], facts: Facts) -> None:
    """Accept the task's open change, or a new one, as this landing's."""
    task, worktree = landing.task, parts[0].worktree
    change = task.changes.filter(status__in=Change.OPEN).first() or create_change(task, opened_at=worktree.created_at)
    update_change(
        change,
        landing=landing,
        commits=facts.commits,
        external_ref=change.external_ref or parts[0].result,
        repository_id=worktree.repository_id,
        worktree_id=worktree.pk,
    )
    if landing.steps.filter(criterion__isnull=False).exists():
        move_change(change, Change.Status.VERIFIED)
    _accept(change, facts.is_hand_made)


def note_reverted(landing: Landing) -> None:
    for change in Change.objects.filter(landing=landing, status=Change.Status.ACCEPTED):
        move_change(change, Change.Status.REVERTED)


def note_verified(task: Task) -> None:
    for change in task.changes.filter(status=Change.Status.PROPOSED):
        move_change(change, Change.Status.VERIFIED)


def note_proposed(task: Task, item: Item, worktree: Worktree) -> None:
    if not changes_for(item).exists():
        create_change(
            task,
            pull_request=item,
            external_ref=item.url,
            repository_id=worktree.repository_id,
            worktree_id=worktree.pk,
        )
    if (checks := task.checks.exclude(command="")).exists() and not checks.filter(met_at=None).exists():
        note_verified(task)
    else:  # What was verified is not what has been pushed now.
        changes_for(item).filter(status=Change.Status.VERIFIED).update(status=Change.Status.PROPOSED, verified_at=None)


def changes_for(item: Item) -> QuerySet[Change]:
    """Return a pull request's changes, with the removed ones, so that a fetch does not bring one back."""
    return Change.with_removed.filter(Q(pull_request=item) | Q(external_ref__in=[item.url, item.external_id]))


def follow_pull_request(item: Item) -> None:
    """Accept, reject or reopen the change of a pull request, by the state in which a fetch has found it."""
    for change in changes_for(item).filter(status=Change.Status.REJECTED, removed_at=None)[:1]:
        if item.state == "MERGED" or (item.state == "OPEN" and not _was_rejected_by_hand(change)):
            reopen_change(change)
    known = changes_for(item).first()
    if item.state not in ("MERGED", "CLOSED") or (known and (known.removed_at or known.status not in Change.OPEN)):
        return
    if item.state == "CLOSED":
        if known:
            move_change(known, Change.Status.REJECTED, because=_("its pull request was closed"))
        return
    link = item.associations.live().order_by("-is_origin", "id").first()
    if known:
        record_merge(known.task, item)
    elif link and item.metadata["author"].lower() == GitHubAccount.own_login().lower():
        record_merge(link.task, item)


def record_merge(task: Task, item: Item) -> Change:
    if item.state != "MERGED":
        raise Refused(_("%(name)s is no merged pull request.") % {"name": item})
    merge, pushed = item.metadata["merge_sha"] or "", LandingPart.objects.filter(pull_request=item).last()
    if pushed:  # From a fork, the pull request is in a repository that is not registered.
        worktree: Worktree | None = pushed.worktree
        places, is_hand_made = [pushed.worktree.repository_id], _is_hand_made(pushed, merge)
    else:
        worktree = task.worktrees.filter(branch=item.metadata["branch"] or "").first()
        places = repositories_of(item, task.repository_ids)[:1] or ([worktree.repository_id] if worktree else [])
        is_hand_made = not task.runs.chats().filter(changed_count__gt=0).exists()
    commits = [Commit(repository_id=pk, branch=item.metadata["base"], sha=merge) for pk in places]
    with transaction.atomic():
        change = changes_for(item).filter(removed_at=None).first() or create_change(
            task,
            title=item.title,
            external_ref=item.url,
            opened_at=item.began_at,
            worktree_id=worktree.pk if worktree and worktree.task_id == task.pk else None,
        )
        if change.status in Change.OPEN:
            repository_id = next(iter(places), change.repository_id)
            update_change(change, pull_request=item, commits=commits, repository_id=repository_id)
            _accept(change, is_hand_made, datetime.fromisoformat(item.metadata["merged_at"]))
    return change


def unrecorded_merges() -> AssociationQuerySet:
    """Return the links to the user's merged pull requests that have no change; to anybody's if no login is known."""
    links = Association.objects.live().filter(item__in=Item.objects.filter(source="github", state="MERGED"))
    own = Q(item__metadata__author__iexact=login) if (login := GitHubAccount.own_login()) else Q()
    named = (
        Q(pull_request=OuterRef("item"))
        | Q(external_ref=OuterRef("item__url"))
        | Q(external_ref=OuterRef("item__external_id"))
    )
    return links.filter(own, ~Exists(Change.objects.filter(named))).exclude(task__resolution="cancelled")


def _accept(change: Change, is_hand_made: bool, at: datetime | None = None) -> None:
    move_change(change, Change.Status.ACCEPTED, at)
    if is_hand_made and not Intervention.with_removed.filter(change=change, kind=Intervention.Kind.MANUAL_FIX).exists():
        intervene(change, Intervention.Kind.MANUAL_FIX, _("Files were changed outside an agent’s turns"))


def _was_rejected_by_hand(change: Change) -> bool:
    rejections = change.task.events.filter(type="change_rejected", data__change_id=change.pk)
    return rejections.order_by("id").values_list("actor", flat=True).last() == Actor.HUMAN


def _is_hand_made(part: LandingPart, merge: str = "") -> bool:
    with contextlib.suppress(Refused):
        return was_edited_outside(part, merge)
    return False
