"""The files of a checkpoint that are in no git tree: small ignored ones, and big ones that are not staged.

They are stored by their digest, apart from all git objects, so no diff, bundle or sandbox can reach them.
"""

import contextlib
import hashlib
import io
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from tasks.lib.git_store import store_root

MB = 1024 * 1024
# Over this, what is not staged of a file is in no git tree.
BIG_FILE = 10 * MB
# The first version of a big file is saved, up to this much for one checkpoint.
BIG_FILES_TOTAL = 256 * MB
IGNORED_FILE, IGNORED_TOTAL, IGNORED_COUNT, IGNORED_PER_FOLDER = MB, 20 * MB, 1000, 100
# Where a restore puts files together.
STAGING = ".agentic-restore"
# A tool makes these again.
CACHES = frozenset({STAGING, "node_modules", "__pycache__", ".DS_Store", ".coverage", ".eslintcache"})
CACHE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


class Extra(NamedTuple):
    mode: int
    size: int
    changed_ns: int
    is_big: bool
    # Blank if its content is left out.
    digest: str = ""


Extras = dict[str, Extra]


def is_same(one: Extra | None, other: Extra | None) -> bool:
    if one and other and one.digest and other.digest:
        return (one.mode, one.digest) == (other.mode, other.digest)
    return (one and one[:3]) == (other and other[:3])


def big_among(folder: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if (found := _stat(f"{folder}/{path}")) and found.st_size > BIG_FILE]


def look_at(folder: str, ignored: list[str], big: list[str], earlier: Extras, also: Iterable[str] = ()) -> Extras:
    """Describe the ignored and big files, storing nothing. A big one has a digest only if `earlier` has it as it is."""
    found = {}
    for path in dict.fromkeys([*big, *_small_ones(folder, ignored), *also]):
        if not (extra := _describe(folder, path, is_big=path in big)):
            continue
        if extra.size <= IGNORED_FILE:
            with contextlib.suppress(FileNotFoundError, PermissionError), _open(folder, path) as content:
                extra = extra._replace(digest=hashlib.file_digest(content, "sha256").hexdigest())
        elif (known := earlier.get(path)) and is_same(known, extra):
            extra = extra._replace(digest=known.digest)
        found[path] = extra
    return found


def first_versions(extras: Extras, earlier: Extras) -> list[str]:
    """Return the big files that are new, so that each costs its size once, however often it changes."""
    room, chosen = BIG_FILES_TOTAL - sum(each.size for each in extras.values() if each.is_big and each.digest), []
    for path, extra in sorted(extras.items(), key=lambda pair: pair[1].size):
        if extra.is_big and path not in earlier and (room := room - extra.size) >= 0:
            chosen.append(path)
    return chosen


def save(folder: str, extras: Extras, in_any_case: Iterable[str] = ()) -> Extras:
    """Store the files that have a digest, and those `in_any_case` whatever their size."""
    saved, forced = dict(extras), set(in_any_case)
    for path in {path for path, extra in extras.items() if extra.digest} | forced:
        if (known := extras.get(path)) and known.digest and _refresh(known.digest):
            continue
        saved.pop(path, None)
        if extra := _describe(folder, path, is_big=bool(known and known.is_big)):
            with contextlib.suppress(FileNotFoundError), _open(folder, path) as content:
                saved[path] = extra._replace(digest=_add(content))
    return saved


def save_list(extras: Extras) -> str:
    if not extras:
        return ""
    text = json.dumps(extras, sort_keys=True).encode()
    return digest if _refresh(digest := hashlib.sha256(text).hexdigest()) else _add(io.BytesIO(text))


def read_list(digest: str) -> Extras:
    """Read a checkpoint's list of extras. It is empty if the store lost it, as when only the database was copied."""
    with contextlib.suppress(FileNotFoundError):
        listed = json.loads(file_of(digest).read_bytes()) if digest else {}
        return {path: Extra(*facts) for path, facts in listed.items()}
    return {}


def write(extra: Extra, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if stat.S_ISLNK(extra.mode):
        target.symlink_to(os.fsdecode(file_of(extra.digest).read_bytes()))
        return
    shutil.copyfile(file_of(extra.digest), target)
    target.chmod(stat.S_IMODE(extra.mode) & 0o777)
    if extra.size > IGNORED_FILE:  # By its time the next checkpoint knows that it is saved.
        os.utime(target, ns=(extra.changed_ns, extra.changed_ns))


def storage() -> Path:
    return store_root() / "files"


def file_of(digest: str) -> Path:
    return storage() / digest[:2] / digest


def files_under(folder: str, path: str) -> Iterator[str]:
    """Yield the files at or below `path`, following no link."""
    if os.path.islink(place := f"{folder}/{path}") or not os.path.isdir(place):
        yield path
        return
    with contextlib.suppress(OSError), os.scandir(place) as entries:
        for entry in entries:
            yield from files_under(folder, f"{path}/{entry.name}")


def _small_ones(folder: str, ignored: list[str]) -> list[str]:
    """Choose the ignored files that are small enough to save, those nearest the top first."""

    @cache
    def is_in_cache(path: str) -> bool:
        return bool(path) and (
            is_in_cache(os.path.dirname(path)) or any(os.path.exists(f"{folder}/{path}/{mark}") for mark in CACHE_MARKS)
        )

    room, chosen = IGNORED_TOTAL, list[str]()
    for entry in sorted(ignored, key=lambda path: (path.rstrip("/").count("/"), path.endswith("/"), path)):
        if _is_cache(name := entry.rstrip("/")) or is_in_cache(name):
            continue
        paths = list(islice(files_under(folder, name), IGNORED_PER_FOLDER + 1))
        for path in paths if len(paths) <= IGNORED_PER_FOLDER else []:
            found = None if _is_cache(path) or ".git" in path.split("/") else _stat(f"{folder}/{path}")
            if found and found.st_size <= min(IGNORED_FILE, room):
                room -= found.st_size
                chosen.append(path)
        if len(chosen) >= IGNORED_COUNT:
            break
    return chosen[:IGNORED_COUNT]


def _is_cache(path: str) -> bool:
    return not CACHES.isdisjoint(path.split("/")) or path.endswith(".pyc")


def _describe(folder: str, path: str, is_big: bool) -> Extra | None:
    parent = os.path.dirname(path)
    # An agent may have put a link to any folder in place of one of its own.
    if parent and os.path.realpath(f"{folder}/{parent}") != f"{os.path.realpath(folder)}/{parent}":
        return None
    found = _stat(f"{folder}/{path}")
    return Extra(found.st_mode, found.st_size, found.st_mtime_ns, is_big) if found else None


def _stat(path: str) -> os.stat_result | None:
    """Return the status of a file or a link, and None for anything else."""
    try:
        found = os.lstat(path)
    except OSError:
        return None
    return found if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode) else None


def _open(folder: str, path: str) -> io.BufferedReader | io.BytesIO:
    if os.path.islink(file := f"{folder}/{path}"):
        return io.BytesIO(os.fsencode(os.readlink(file)))
    return open(os.open(file, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def _refresh(digest: str) -> bool:
    """Mark stored content as used, so that housekeeping spares it. Return whether it is stored."""
    try:
        os.utime(file_of(digest))
    except FileNotFoundError:
        return False
    return True


def _add(content: IO[bytes]) -> str:
    store_root().mkdir(mode=0o700, exist_ok=True)
    storage().mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=storage()) as scratch, Path(scratch, "new").open("w+b") as draft:
        shutil.copyfileobj(content, draft)
        draft.seek(0)
        digest = hashlib.file_digest(draft, "sha256").hexdigest()
        os.fsync(draft.fileno())
        file_of(digest).parent.mkdir(exist_ok=True)
        os.replace(draft.name, file_of(digest))
    return digest
