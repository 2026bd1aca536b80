"""Works out what about a pull request waits for a person, from its last fetch."""

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.worktrees.commits import some_of
from items.models import Item
from reviews.pull_requests.feedback import APPROVED, CHANGES_REQUESTED, CI, Remark, remarks_of
from reviews.pull_requests.models import Alert, TaskPullRequest
from tasks import inbox
from tasks.services.timeline import record

Kind = Alert.Kind


@transaction.atomic
def restate(pull: TaskPullRequest) -> None:
    """Make the pull request's alerts those that hold now. One that still holds keeps its row."""
    wanted = _alerts_of(pull)
    present = {each.kind: each for each in pull.alerts.all()}
    if {kind: (each.key, each.reason) for kind, each in present.items()} == wanted:
        return
    for kind, alert in present.items():
        if kind not in wanted or wanted[kind][0] != alert.key:
            alert.delete()
    for kind, (key, reason) in wanted.items():
        Alert.objects.update_or_create(pull_request=pull, kind=kind, defaults={"key": key, "reason": reason})
    record(inbox.CHANGED, _("Looked at what %(name)s needs") % {"name": pull})


def is_ready(item: Item) -> bool:
    """Return whether any CI has passed, and a member has approved its present commit, with nobody objecting."""
    facts = item.metadata
    verdicts = [each for each in facts.get("reviewers", []) if each.get("is_member")]
    is_approved = any(each["state"] == APPROVED and each["commit"] == facts["head_sha"] for each in verdicts)
    is_held = (
        facts.get("is_draft")
        or facts.get("has_conflict")
        or any(each["state"] == CHANGES_REQUESTED for each in verdicts)
    )
    return item.state == "OPEN" and facts.get("ci", {}).get("state") in ("passed", "") and is_approved and not is_held


def _alerts_of(pull: TaskPullRequest) -> dict[str, tuple[str, str]]:
    """Return the key and the reason of each alert, by its kind."""
    item, found = pull.item, dict[str, tuple[str, str]]()
    facts, head = {"name": item.external_id, "base": item.metadata.get("base")}, item.metadata.get("head_sha") or ""
    if item.state == "CLOSED" and not pull.worktree.pull_requests.filter(pk__gt=pull.pk).exists():
        return {Kind.CLOSED: (item.metadata.get("closed_at") or "", _("%(name)s was closed without a merge.") % facts)}
    if item.state != "OPEN":
        return {}
    remarks = remarks_of(pull.task, [item])
    if comments := [each for each in remarks if each.is_new and each.source != CI]:
        found[Kind.FEEDBACK] = comments[-1].key, _feedback_in_words(comments, item)
    if _is_older_than_push(pull):
        return found
    if failed := [each.about for each in remarks if each.source == CI]:
        found[Kind.FAILED_CI] = head, _("The CI of %(name)s failed: %(jobs)s.") % (facts | {"jobs": some_of(failed, 3)})
    if item.metadata.get("has_conflict"):
        found[Kind.CONFLICT] = head, _("%(name)s conflicts with %(base)s.") % facts
    if is_ready(item):
        has_ci = item.metadata["ci"]["state"]
        words = (
            _("%(name)s is approved, and its CI has passed.") if has_ci else _("%(name)s is approved, and has no CI.")
        )
        found[Kind.READY] = head, words % facts
    return found


def _is_older_than_push(pull: TaskPullRequest) -> bool:
    """Return whether the fetch still shows a commit that we have since pushed over."""
    pushed = list(pull.worktree.landing_parts.filter(pull_request=pull.item_id).values_list("result", flat=True))
    return bool(pushed) and (head := pull.item.metadata.get("head_sha")) != pushed[-1] and head in pushed


def _feedback_in_words(comments: list[Remark], item: Item) -> str:
    facts = {"name": item.external_id, "count": len(comments)}
    if asking := list(dict.fromkeys(each.author for each in comments if each.about == CHANGES_REQUESTED)):
        return _("%(people)s asked for changes to %(name)s.") % (facts | {"people": some_of(asking, 3)})
    words = ngettext(
        "%(name)s has %(count)s new comment, from %(people)s.",
        "%(name)s has %(count)s new comments, from %(people)s.",
        len(comments),
    )
    return words % (facts | {"people": some_of(list(dict.fromkeys(each.author for each in comments)), 3)})
