"""Reads and replaces files in the store, which other programs write too."""

import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from django.utils.translation import gettext as _

from reviews.store.layout import Folder, is_inside
from tasks.lib.errors import Refused
from tasks.lib.locks import locked

MAX_BYTES = 5_000_000
# A file that was written more lately than this may still be open in its writer.
QUIET_SECONDS = 0.2
TRIES = 10


class Unreadable(Refused):
    status = 422


def read_bytes(folder: Folder, name: str, most: int = MAX_BYTES, may_cut: bool = False) -> bytes:
    """Read a file of up to `most` bytes. With `may_cut`, a longer one gives one byte more than that."""
    if not is_inside(path := f"{folder.path}/{name}", folder.path):
        raise Unreadable(_("It is a link that leads out of its pull request’s folder."))
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Unreadable(_("It is no plain file."))
        with open(path, "rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise Unreadable(_("It cannot be read: %(cause)s.") % {"cause": error.strerror}) from None
    if len(data) > most and not may_cut:
        raise Unreadable(_("It has over 5 MB, which is the limit."))
    return data


def as_text(data: bytes, errors: str = "strict") -> str:
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError:
        raise Unreadable(_("It is not UTF-8, or is only half written.")) from None


def rewrite(edits: Mapping[tuple[Folder, str], Callable[[str], str]]) -> None:
    """Edit files atomically, all or none. An edit is repeated if its file changes. A missing file is empty."""
    with locked("review-store"):
        for _try in range(TRIES):
            before = {place: _present(*place) for place in edits}
            after = {place: _edited(before[place], edit) for place, edit in edits.items()}
            changed = {place: data for place, data in after.items() if data != before[place]}
            if any(_is_fresh(*place) for place in changed):
                time.sleep(QUIET_SECONDS)
            elif _swap(changed, before):
                return
    raise Refused(_("Another program keeps writing that file; try again once it has finished."))


def _present(folder: Folder, name: str) -> bytes:
    return read_bytes(folder, name) if os.path.lexists(f"{folder.path}/{name}") else b""


def _edited(data: bytes, edit: Callable[[str], str]) -> bytes:
    text, encoding = as_text(data), json.detect_encoding(data)
    if text.encode(encoding) != data:
        raise Unreadable(_("Its encoding could not be kept; save it as UTF-8."))
    return edit(text).encode(encoding)


def _is_fresh(folder: Folder, name: str) -> bool:
    return os.path.exists(path := f"{folder.path}/{name}") and 0 <= time.time() - os.path.getmtime(path) < QUIET_SECONDS


def _swap(changed: dict[tuple[Folder, str], bytes], before: dict[tuple[Folder, str], bytes]) -> bool:
    """Replace the files, once every new text is on disk. Return False if one has changed since it was read."""
    with ExitStack() as drafts:
        try:
            ready = {place: _draft(*place, data, drafts) for place, data in changed.items()}
            if any(_present(*place) != before[place] for place in changed):
                return False
            for draft, target in ready.values():
                os.replace(draft, target)
        except OSError as error:
            facts = {"path": error.filename, "cause": error.strerror}
            raise Refused(_("%(path)s cannot be written: %(cause)s.") % facts) from None
    return True


def _draft(folder: Folder, name: str, data: bytes, drafts: ExitStack) -> tuple[str, Path]:
    if not is_inside(target := os.path.realpath(f"{folder.path}/{name}"), folder.path):
        raise Unreadable(_("It is a link that leads out of its pull request’s folder."))
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with tempfile.NamedTemporaryFile(prefix=".", dir=os.path.dirname(target), delete=False) as draft:
        drafts.callback(Path(draft.name).unlink, missing_ok=True)
        draft.write(data)
        draft.flush()
        os.fsync(draft.fileno())
    if os.path.exists(target):
        shutil.copymode(target, draft.name)
    return draft.name, Path(target)
