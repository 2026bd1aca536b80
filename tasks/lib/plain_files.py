"""Opens files in a folder that an agent can write to. No link is followed, so none can lead out of the folder."""

import errno
import os
import stat
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid
from tasks.lib.text import storable

# Opening a named pipe would otherwise wait for a writer.
SAFELY = os.O_NOFOLLOW | os.O_NONBLOCK


def open_plain(folder: str | Path, path: str, for_writing: bool = False) -> BinaryIO:
    """Open the regular file at the relative `path`. Refuse links, special files and git's own."""
    *parents, name = parts = path.split("/")
    facts = {"path": storable(path)}
    not_plain = Invalid(_("%(path)s is no plain file of the worktree.") % facts)
    if "\0" in path or {"", ".", "..", ".git"} & {part.lower() for part in parts}:
        raise not_plain
    try:
        # Each part is opened from the one before, so swapping a folder for a link meanwhile changes nothing.
        with ExitStack() as stack:
            place = None
            for part in (str(folder), *parents):
                place = os.open(part, os.O_DIRECTORY | SAFELY, dir_fd=place)
                stack.callback(os.close, place)
            descriptor = os.open(name, (os.O_RDWR if for_writing else os.O_RDONLY) | SAFELY, dir_fd=place)
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EIO, errno.EMFILE):
            raise not_plain from None
        cause = _("%(path)s cannot be written: %(cause)s.") if for_writing else _("%(path)s cannot be read: %(cause)s.")
        raise Invalid(cause % {**facts, "cause": error.strerror}) from None
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise not_plain
    return os.fdopen(descriptor, "r+b") if for_writing else os.fdopen(descriptor, "rb")


def read_plain(folder: str | Path, path: str, most_bytes: int) -> bytes:
    """Return a file's content, with one byte more than `most_bytes` if it is longer."""
    with open_plain(folder, path) as file:
        return file.read(most_bytes + 1)


def is_plain(folder: str | Path, path: str) -> bool:
    try:
        open_plain(folder, path).close()
    except Invalid:
        return False
    return True
