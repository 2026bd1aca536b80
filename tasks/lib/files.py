"""Checks the file paths that people type, and writes such files safely."""

import os
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from tasks.lib.errors import Invalid


def full_path(typed: str) -> Path:
    path = Path(os.path.expanduser(typed.strip()))
    if not path.is_absolute() or len(typed) > 4096 or "\0" in typed:
        raise Invalid(_("Give a full path, such as ~/projects/shop."))
    return Path(os.path.realpath(path))


def file_at(typed: str, name: str) -> Path:
    """Return the file that was typed, or `name` in the folder that was. A folder yet to be made ends in a slash."""
    path = full_path(typed)
    return path / name if path.is_dir() or typed.strip().endswith("/") else path


def is_folder(path: Path) -> bool:
    """Return whether the path is a real folder, and not a link to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def names_in_archive(path: Path) -> list[str] | None:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, OSError):
        return None


def require_not_ours(path: Path) -> None:
    if path.parent == settings.DATA_DIR and os.path.exists(path):
        raise Invalid(_("%(path)s belongs to the app; pick another name.") % {"path": path})


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Invalid(_("%(path)s cannot be written: %(cause)s.") % {"path": path, "cause": error.strerror}) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private draft file, which takes the place of `path` once it is whole and on disk."""
    with writing(path):
        if path.exists() and not path.is_file():
            raise Invalid(_("%(path)s is not a file; name one.") % {"path": path})
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
            (draft := Path(folder, path.name)).touch(0o600)
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)
