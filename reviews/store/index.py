"""Caches the whole review store. Each scan lists every file, and reads only the folders that have changed."""

import threading
import time
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from reviews.options import SDLC_DIR
from reviews.store import layout
from reviews.store.feedback import Analysis, is_feedback, read_analysis
from reviews.store.files import Unreadable
from reviews.store.layout import File, Folder, Problem
from reviews.store.reports import Stored, read_folder

# A look that took longer than this is shared by the requests that follow it closely.
QUICK_SECONDS, SHARED_SECONDS = 0.02, 0.4


@dataclass
class Entry:
    folder: Folder
    files: tuple[File, ...]
    stored: Stored
    feedback: list[Analysis] = field(default_factory=list)
    # The feedback files that cannot be read, by name.
    unread: dict[str, Problem] = field(default_factory=dict)


@dataclass
class Index:
    root: str | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # Rises with each change.
    version: int = 0
    good_until: float = 0


_lock = threading.Lock()
_known: dict[object, Index] = {}


def current(is_forced: bool = False) -> Index:
    with _lock:
        known = _known.get(key := SDLC_DIR.get()) or Index()
        if is_forced or time.monotonic() >= known.good_until:
            _known.clear()
            _known[key] = _look(known)
        return _known.get(key, known)


def forget() -> None:
    """Make the next request scan the store, so that a write of our own shows at once."""
    for index in list(_known.values()):
        index.good_until = 0


def _look(known: Index) -> Index:
    began, index = time.monotonic(), Index(layout.store_root())
    for folder in layout.folders(index.problems):
        try:
            files = layout.files_in(folder)
        except OSError as error:
            cause = folder.problem("", _("It cannot be read: %(cause)s.") % {"cause": error.strerror})
            index.entries[folder.place] = Entry(folder, (), Stored(problems=[cause]))
            continue
        entry = known.entries.get(folder.place)
        # A file that could not be read may have been mended with no change of its time, as by chmod.
        is_same = entry and entry.files == files and not entry.stored.problems and not entry.unread
        index.entries[folder.place] = entry if entry and is_same else _read(folder, files)
    index.version = known.version + (index.entries != known.entries or index.problems != known.problems)
    is_slow = time.monotonic() - began > QUICK_SECONDS and len(index.entries) > 100
    index.good_until = time.monotonic() + SHARED_SECONDS * is_slow
    return index


def _read(folder: Folder, files: tuple[File, ...]) -> Entry:
    entry = Entry(folder, files, read_folder(folder, files))
    for name in [each[0] for each in files if is_feedback(each[0])]:
        try:
            entry.feedback.append(read_analysis(folder, name))
        except Unreadable as cause:
            entry.unread[name] = folder.problem(name, cause)
    return entry
