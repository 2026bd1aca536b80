"""Noting which logs have changed, and reading on in them. The rows are the queue, so a restart loses nothing."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import QuerySet

from agents.monitor import ledger, rows, search
from agents.monitor.digest import Digest
from agents.monitor.formats import FORMATS
from agents.monitor.models import MonitoredSession, SessionLog
from agents.monitor.places import Found, folder_of_gemini_log, id_in_name_of
from agents.monitor.sources import UNREADABLE, opened

BATCH = 200


def note(provider: str, found: Iterable[Found], among: QuerySet[SessionLog]) -> None:
    """Mark changed and vanished logs as pending. `found` is all that is left of the logs `among`, and any new ones."""
    stored = among.order_by().values_list("path", "key", "pk", "stamp")
    known = {(path, key): (pk, stamp) for path, key, pk, stamp in stored}
    changed, rewritten = [], []
    for each in found:
        pk, stamp = known.pop((each.path, each.key), (0, ""))
        if stamp != each.stamp:
            at = datetime.fromtimestamp(min(max(each.modified_at, 0), time.time()), UTC)
            changed.append(
                SessionLog(provider=provider, path=each.path, key=each.key, stamp=each.stamp, modified_at=at)
            )
            # A file's stamp starts with its size. One that changed and did not grow was written over.
            rewritten += [pk] if not each.key and stamp.partition("-")[0] == each.stamp.partition("-")[0] else []
    for start in range(0, len(changed), BATCH):
        with transaction.atomic():
            SessionLog.objects.filter(pk__in=rewritten[start : start + BATCH]).update(fingerprint="")
            SessionLog.objects.bulk_create(
                changed[start : start + BATCH],
                update_conflicts=True,
                unique_fields=["path", "key"],
                update_fields=["stamp", "modified_at", "is_pending"],
            )
    gone = [pk for pk, stamp in known.values() if stamp]
    for start in range(0, len(gone), BATCH):
        with transaction.atomic():
            SessionLog.objects.filter(pk__in=gone[start : start + BATCH]).update(stamp="", is_pending=True)


def retry_unreadable() -> None:
    if (unreadable := SessionLog.objects.exclude(error="")).exists():
        with transaction.atomic():
            unreadable.update(is_pending=True)


def read_newest(deadline: float) -> bool:
    """Read on in the newest log that has more, until about `deadline`. Return whether there was one."""
    if not (log := SessionLog.objects.filter(is_pending=True).first()):
        return False
    if not log.stamp:
        _forget(log)
        return True
    try:
        digest, is_afresh = _read(log, deadline)
        _store(log, digest, is_afresh)
    except Exception as error:  # One log must not hold up the others.
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        SessionLog.objects.filter(pk=log.pk).update(is_pending=False, error=cause)
        if not isinstance(error, UNREADABLE):
            raise
    return True


def _read(log: SessionLog, deadline: float) -> tuple[Digest, bool]:
    tell = FORMATS[log.provider]
    with opened(log.path, log.key) as source:
        is_afresh = log.position > source.end or log.fingerprint != source.fingerprint(log.position)
        digest = Digest() if is_afresh else Digest(**log.digest)
        digest.modified_at, digest.mask_at = log.modified_at.timestamp(), rows.mask_at
        log.position, log.is_pending, log.error = 0 if is_afresh else log.position, False, ""
        tell(source.header(), digest)
        read_before = log.position
        for _position, after, record in source.records(max(read_before - source.unsettled, 0)):
            tell(record, digest)
            log.position = after
            if time.monotonic() > deadline and read_before < log.position < source.end:
                log.is_pending = True
                break
        log.fingerprint = source.fingerprint(log.position)
    if digest.first_prompt and not digest.session_id:  # Its header is broken.
        digest.identify(id_in_name_of(log.path))
    if log.provider == "gemini":
        digest.identify("", digest.folder or folder_of_gemini_log(log.path))
    return digest, is_afresh


def _store(log: SessionLog, digest: Digest, is_afresh: bool) -> None:
    # An agent opens a log before its first prompt. By then, we have stored the id of a session of ours.
    is_session = digest.session_id and (digest.first_prompt or digest.has_requests or digest.days)
    place = rows.place_of(digest.folder) if is_session and not digest.is_side else None
    with transaction.atomic():
        earlier, log.digest = log.monitored, digest.stored()
        log.monitored = rows.row_for(log.provider, digest.session_id) if is_session else None
        log.save()
        others = ledger.store(log, digest.new_requests, replacing=is_afresh)
        for row in MonitoredSession.objects.filter(logs__in=others).exclude(pk=log.monitored_id or 0).distinct():
            rows.settle(row)
        if earlier and earlier != log.monitored:
            rows.settle(earlier)
        if monitored := log.monitored:
            was_shown = monitored.log_id == log.pk
            rows.settle(monitored, place)
            if monitored.log_id == log.pk:
                search.index(monitored, digest.new_parts, replacing=is_afresh and was_shown)


@transaction.atomic
def _forget(log: SessionLog) -> None:
    """Drop the words of a log that was deleted. What it used stays in the totals."""
    if not (monitored := log.monitored):
        log.delete()
        return
    log.digest = {name: log.digest[name] for name in ("days", "at", "began_at", "is_side") if name in log.digest}
    log.position, log.fingerprint, log.is_pending, log.error = 0, "", False, ""
    log.save()
    rows.settle(monitored)
