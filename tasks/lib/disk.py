"""Detects a full disk and names it in an error. Nothing here needs free space or the database."""

import contextlib
import errno
import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from datetime import datetime
from operator import itemgetter
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.utils.translation import gettext as _

from tasks.lib.errors import Refused

Folder = str | Path

# With fewer free bytes than this, any write may fail.
FULL_BELOW = 5 * 10**6
# A writer that fails deletes what it had written, so the disk that it filled has some room again.
LOW_BELOW = 200 * 10**6
NO_ROOM = re.compile(r"No space left|ENOSPC|Out of diskspace|disk is full|unable to write new.index", re.IGNORECASE)
# Git and SQLite often leave out the cause.
FAILED_WRITE = re.compile(
    rf"{NO_ROOM.pattern}|I/O error|write error|(unable to|failed to|couldn't|could not) (write|append|add|create|open)",
    re.IGNORECASE,
)
POSTGRES_DISK_FULL = "53100"
# This file's time says when the data folder's disk was last seen full. It is empty, and so needs no room.
MARK = "locks/disk-was-full"
# A job's last heartbeat may have got through just after the write that ended it.
SLACK_SECONDS = 5


class DiskFull(Refused):
    status = 507


def full(*folders: Folder, below: int = FULL_BELOW) -> DiskFull | None:
    """Return the error for the fullest of the disks that hold `folders`, if that disk is full."""
    known = [os.path.realpath(each) for each in folders if each and os.path.exists(each)]
    free, folder = min(((shutil.disk_usage(each).free, each) for each in known), default=(below, ""), key=itemgetter(0))
    if free >= below:
        return None
    if os.stat(folder).st_dev == settings.DATA_DIR.stat().st_dev:
        with contextlib.suppress(OSError):
            (mark := settings.DATA_DIR / MARK).parent.mkdir(exist_ok=True)
            mark.touch()
    cause = _("The disk at %(disk)s is full, so %(path)s cannot be written to; free some space there, then try again.")
    return DiskFull(cause % {"disk": _mount_point(folder), "path": folder})


def own_folders() -> list[Folder]:
    """Return the folders that the app itself writes to."""
    worktrees = os.path.expanduser(settings.ENVIRONMENT.get("AGENTIC_WORKTREE_ROOT", "").strip())
    return [settings.DATA_DIR, worktrees or settings.DATA_DIR / "worktrees", tempfile.gettempdir()]


def behind_output(output: str, *folders: Folder) -> DiskFull | None:
    """Return a `DiskFull` if a program that worked in `folders` and printed `output` failed for lack of space."""
    return full(*folders, *own_folders(), below=LOW_BELOW if NO_ROOM.search(output) else FULL_BELOW)


def behind(error: BaseException | None, *folders: Folder) -> DiskFull | None:
    """Return a `DiskFull` to raise in place of `error`, if a full disk caused that error."""
    while error:
        if isinstance(error, DiskFull):
            return error
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            target = error.filename2 or error.filename  # A copy names its source first.
            place = os.path.dirname(target) if isinstance(target, str | Path) else ""
            places: list[Folder] = [place] if os.path.exists(place) else [*folders, *own_folders()]
            cause = _("A disk is full (%(cause)s); free some space, then try again.") % {"cause": error}
            return full(*places, below=LOW_BELOW) or DiskFull(cause)
        if getattr(error, "sqlstate", "") == POSTGRES_DISK_FULL:
            return DiskFull(_("The disk of the PostgreSQL server is full; free some space there, then try again."))
        is_of_database = isinstance(error, DatabaseError | sqlite3.Error) and FAILED_WRITE.search(str(error))
        if is_of_database and (found := full(settings.DATA_DIR, tempfile.gettempdir(), below=LOW_BELOW)):
            return found
        error = error.__cause__ or error.__context__
    return None


def explain(error: Exception, *folders: Folder) -> str:
    """Return a sentence for the user about an exception that nothing expected."""
    otherwise = _("Agentic itself failed (%(error)r); the server’s log has the details.") % {"error": error}
    return str(behind(error, *folders) or otherwise)


@contextlib.contextmanager
def naming(*folders: Folder) -> Iterator[None]:
    """Raise `DiskFull` if the block, which writes in `folders`, fails for lack of space."""
    try:
        yield
    except OSError as error:
        if found := behind(error, *folders):
            raise found from error
        raise


@contextlib.contextmanager
def tolerated() -> Iterator[None]:
    """Go on if a full disk stops the block. Use it for bookkeeping after a change that cannot be taken back."""
    try:
        yield
    except (DiskFull, DatabaseError, OSError) as error:
        if not behind(error):
            raise


def was_full_since(moment: datetime | None) -> str:
    """Return a sentence if the data folder's disk has been full since `moment`, when nothing could be recorded."""
    with contextlib.suppress(OSError):
        if moment and (settings.DATA_DIR / MARK).stat().st_mtime > moment.timestamp() - SLACK_SECONDS:
            facts = {"disk": _mount_point(settings.DATA_DIR), "path": settings.DATA_DIR}
            return _("The disk at %(disk)s was full, so %(path)s could not be written to.") % facts
    return ""


def _mount_point(folder: Folder) -> Path:
    path = Path(os.path.realpath(folder))
    return next(each for each in (path, *path.parents) if each.is_mount())
