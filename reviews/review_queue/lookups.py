"""Asks GitHub about the queue's pull requests in short jobs, so that no page waits for it."""

import re
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypedDict

from django.db import transaction
from django.utils import timezone

from items.errors import FetchFailed, ServiceFailed, Throttled, Unanswered
from items.refresh.queue import wait_until
from items.sources.base import documented_shape
from reviews.review_queue.models import PullRequest
from reviews.store.layout import key_of
from tasks.lib.background import enqueue
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked_if_free
from tasks.lib.text import storable

LOCK = "pull-request-lookups"
ON_GITHUB = re.compile(r"[A-Za-z0-9_-]+/(?!\.\.?$)[A-Za-z0-9_.-]+")
FRESH, FRESH_FAILURE, FRESH_CLOSED = timedelta(seconds=300), timedelta(seconds=60), timedelta(days=7)
MOST_WANTED = 100
SLICE_SECONDS = 2


class Answer(TypedDict):
    """A `PullRequest`'s values: what GitHub last said, and how the last look-up went."""

    key: str
    state: str
    error: str
    wanted_at: datetime | None
    checked_at: datetime | None


def is_due(known: Answer | None, now: datetime, is_forced: bool) -> bool:
    if not known or not known["checked_at"]:
        return not (known and known["wanted_at"])
    if known["wanted_at"] or (known["state"] == "MERGED" and not known["error"]):
        return False
    fresh = FRESH_FAILURE if known["error"] else FRESH_CLOSED if known["state"] == "CLOSED" else FRESH
    return is_forced or now - known["checked_at"] >= fresh


def want(pulls: Iterable[tuple[str, int]]) -> list[str]:
    """Queue look-ups, up to a hundred, and return their keys. The others get their turn when those are answered."""
    chosen = {key_of(name, number): (name, number) for name, number in pulls if ON_GITHUB.fullmatch(name)}
    room = MOST_WANTED - PullRequest.objects.exclude(wanted_at=None).count() if chosen else 0
    if keys := list(chosen)[: max(room, 0)]:
        new = [PullRequest(key=key, repository=chosen[key][0], number=chosen[key][1]) for key in keys]
        with transaction.atomic():
            PullRequest.objects.bulk_create(new, ignore_conflicts=True)
            PullRequest.objects.filter(key__in=keys).update(wanted_at=timezone.now())
            enqueue(look_up)
    return keys


def wait_for(keys: list[str], seconds: float) -> None:
    wait_until(lambda: not PullRequest.objects.filter(key__in=keys).exclude(wanted_at=None).exists(), seconds)


def look_up() -> None:
    """Ask about queued pull requests for two seconds, then queue itself again, so that other jobs get their turn."""
    deadline, waiting = time.monotonic() + SLICE_SECONDS, PullRequest.objects.exclude(wanted_at=None)
    with locked_if_free(LOCK) as is_ours:
        while is_ours and time.monotonic() < deadline and (pull := waiting.order_by("wanted_at", "pk").first()):
            try:
                fields, failed = _ask(pull) | {"error": ""}, waiting.filter(pk=pull.pk)
            except FetchFailed as cause:
                is_for_all = isinstance(cause, ServiceFailed | Throttled | Unanswered)
                fields, failed = {"error": str(cause)}, waiting if is_for_all else waiting.filter(pk=pull.pk)
            with transaction.atomic():
                failed.update(**fields, wanted_at=None, checked_at=timezone.now())
    if is_ours and waiting.exists():
        enqueue(look_up)


def facts_of(issue: JsonObject) -> JsonObject:
    """Pick a `PullRequest`'s fields from a trimmed issue or pull request."""
    return {
        "title": storable(issue["title"])[:300],
        "author": issue["author"][:100],
        "state": issue["state"],
        "draft": issue["is_draft"],
        "labels": issue["labels"][:50],
        "created_at": datetime.fromisoformat(issue["created_at"]) if issue["created_at"] else None,
    }


def _ask(pull: PullRequest) -> JsonObject:
    from items.sources.github import GitHub, trim_issue  # noqa: PLC0415 - httpx is slow to load

    github = GitHub(pull.sync)
    with documented_shape("GitHub"):
        found = github.one(
            f"/repos/{pull.repository}/pulls/{pull.number}", lambda each: trim_issue(each) | {"body": ""}
        )
        ends = {
            "head_sha": (found["head_sha"] or "").lower(),
            "head_branch": found["branch"] or "",
            "base_branch": found["base"] or "",
        }
        return (
            facts_of(found)
            | ends
            | {"sync": github.seen}
            | ({} if found["state"] == "OPEN" else {"request_source": ""})
        )
