"""Stores each log's requests to a model, so that one counts once however many logs repeat it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.db.models import Sum

from agents.monitor.models import LoggedRequest, SessionLog

AMOUNTS = ("input_tokens", "cached_tokens", "output_tokens", "microdollars")
BATCH = 500


def store(log: SessionLog, requests: dict[int, tuple[str, list[int]]], replacing: bool) -> set[int]:
    """Store requests of a saved log. Return the ids of the other logs that gained or lost one by that."""
    keys = set(requests)
    if replacing:
        keys.update(log.requests.values_list("key", flat=True))
        log.requests.all().delete()
    LoggedRequest.objects.bulk_create(
        (
            LoggedRequest(log_id=log.pk, key=key, day=day, **dict(zip(AMOUNTS, amounts, strict=True)))
            for key, (day, amounts) in requests.items()
        ),
        batch_size=BATCH,
        update_conflicts=True,
        unique_fields=["key", "log"],
        update_fields=AMOUNTS,
    )
    changed: set[int] = set()
    for batch in _batches(list(keys)):
        elsewhere = LoggedRequest.objects.filter(key__in=batch, log__provider=log.provider).exclude(log=log)
        if shared := set(elsewhere.order_by().values_list("key", flat=True)):
            changed |= _mark_repeats(shared, log.provider)
    return changed - {log.pk}


def by_day(logs: Sequence[SessionLog]) -> dict[str, list[int]]:
    """Return what the requests that count for these logs used on each day."""
    counted = LoggedRequest.objects.filter(log__in=logs, is_repeat=False).order_by()
    sums = counted.values_list("day").annotate(*map(Sum, AMOUNTS))
    return {day.isoformat(): list(map(int, amounts)) for day, *amounts in sums}


def _mark_repeats(keys: set[int], provider: str) -> set[int]:
    """Let each of these requests count for the log that made it. Return the ids of the logs for which that changed."""
    copies = defaultdict(list)
    for request in LoggedRequest.objects.filter(key__in=keys, log__provider=provider).order_by():
        copies[request.key].append(request)
    logs = SessionLog.objects.filter(pk__in={each.log_id for found in copies.values() for each in found})
    seniority = {log.pk: _seniority(log) for log in logs}
    flipped = []
    for found in copies.values():
        # A copy that was made in the middle of an answer has only a part of it.
        original = min(found, key=lambda each: (-each.output_tokens, seniority[each.log_id]))
        flipped += [each for each in found if each.is_repeat == (each is original)]
    for is_repeat in (True, False):
        for batch in _batches([each.pk for each in flipped if each.is_repeat != is_repeat]):
            LoggedRequest.objects.filter(pk__in=batch).update(is_repeat=is_repeat)
    return {each.log_id for each in flipped}


def _seniority(log: SessionLog) -> tuple[object, ...]:
    """Order logs with the likeliest original first. Of two that began alike, the copy was written later."""
    digest = log.digest
    return not log.monitored_id, digest.get("began_at", 0), digest["is_side"], log.modified_at, log.pk


def _batches(values: list[int]) -> Iterator[list[int]]:
    return (values[start : start + BATCH] for start in range(0, len(values), BATCH))
