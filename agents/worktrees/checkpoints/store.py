"""Agentic's own git objects: making them, keeping a checkpoint whole, and handing objects to a repository.

A file in the store is never rewritten or repacked, only added, and deleted once nothing needs it. So a copy that is
made file by file has every checkpoint that was there when it began.
"""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from agents.worktrees.checkpoints import lfs
from tasks.lib.git import ask_git, git, run_git
from tasks.lib.git_store import borrowing, objects_of, seeing_store, store_of, store_root
from tasks.lib.locks import locked

LOCK = "checkpoint-store"
# Its objects are not all linked up, so git must never prune it.
CONFIG = """[core]
repositoryFormatVersion = 1
bare = true
[extensions]
objectFormat = %s
preciousObjects = true
"""
DURABLE = ("-c", "core.fsync=loose-object,reference", "-c", "core.fsyncMethod=batch")
# History that a remote's main branch has is not copied.
PUBLISHED = ("--remotes=*/HEAD", "--remotes=*/main", "--remotes=*/master")
LIST_OBJECTS = ("--no-replace-objects", "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
# A smaller pack is stored as single objects, since git slows down with each pack.
SMALL_PACK_BYTES, SMALL_PACK_OBJECTS = 5_000_000, 500


def opened(folder: str) -> Path:
    """Return the store for that checkout, made if it is not there. A backup may lack its empty folders."""
    store = store_of(folder)
    if not all((store / name).exists() for name in ("objects/pack", "refs", "HEAD")):
        store_root().mkdir(mode=0o700, exist_ok=True)
        for name in ("objects/pack", "refs"):
            (store / name).mkdir(parents=True, exist_ok=True)
        for name, text in {"config": CONFIG % store.name, "HEAD": "ref: refs/heads/main\n"}.items():
            with tempfile.TemporaryDirectory(dir=store) as scratch:
                Path(scratch, name).write_text(text)
                os.replace(Path(scratch, name), store / name)
    return store


def saving(folder: str) -> dict[str, str]:
    """Return the environment in which git reads the repository's objects and ours, and writes only ours."""
    return {"GIT_OBJECT_DIRECTORY": str(opened(folder) / "objects")} | borrowing(objects_of(folder))


def saving_git(folder: str, *arguments: str, env: dict[str, str] | None = None, stdin: str = "") -> str:
    """Run git in `folder`. Any object that it makes goes to the store, Git LFS's too."""
    options = (*DURABLE, "-c", f"lfs.storage={lfs.storage()}", "-c", "core.splitIndex=false")
    return git(folder, *options, *arguments, env=saving(folder) | (env or {}), stdin=stdin)


def store_git(store: Path, *arguments: str, env: dict[str, str] | None = None, stdin: str = "") -> str:
    """Run git on the store alone."""
    return git(store, *DURABLE, *arguments, env={"GIT_DIR": str(store)} | (env or {}), stdin=stdin)


def has(folder: str, name: str) -> bool:
    return bool(ask_git(folder, "cat-file", "-t", name))


def has_history(folder: str, commit: str) -> bool:
    """Return False if the commit builds on published commits that were since rewritten and pruned."""
    walk = ("rev-list", "--quiet", commit, "--not", "--branches", "--remotes")
    return not run_git(folder, *walk, env=seeing_store(folder)).returncode


def keep(folder: str, commit: str, ref: str, like: str = "") -> None:
    """Copy all that `commit` needs into the store, so that nothing done to the repository can harm it.

    `like` is the ref of a similar one. If that is kept, only the difference from it is looked at.
    """
    store = opened(folder)
    with locked(LOCK, shared=True):
        known = ask_git(store, "rev-list", "--no-walk", "--parents", like, "--", env={"GIT_DIR": str(store)}).split()
        walk = ("--no-replace-objects", "rev-list", "--boundary", "--no-commit-header", "--format=%H %T")
        found = git(folder, *walk, commit, "--not", *known, *PUBLISHED, env=seeing_store(folder)).split()
        trees = [*found[1::2], *(f"^{each}^{{tree}}" for each in known)]
        objects = git(folder, *LIST_OBJECTS, env=seeing_store(folder), stdin=lines(trees)).split()
        if lacking := _lacking(store, store / "objects", [*found[::2], *objects]):
            with tempfile.TemporaryDirectory(dir=store) as scratch:
                add_pack(folder, pack(folder, scratch, lines(lacking)), store / "objects")
        store_git(store, "update-ref", ref, commit)


def hand_over(folder: str, *names: str) -> None:
    """Give the repository the objects of these commits or trees, for its own git to check out or commit.

    No ref leads to them until the caller makes one, so no push sends them.
    """
    store, objects = opened(folder), objects_of(folder)
    head = ask_git(folder, "rev-parse", "--verify", "--quiet", "HEAD^{tree}")
    wanted = lines([*names, *([f"^{head}"] if head else [])])
    listed = git(folder, *LIST_OBJECTS, "--not", "--branches", "--remotes", env=seeing_store(folder), stdin=wanted)
    lfs.hand_over(folder, listed.split())
    if lacking := _lacking(store, objects, listed.split()):
        (objects / "pack").mkdir(exist_ok=True)
        git(folder, "pack-objects", "-q", str(objects / "pack/pack"), env=seeing_store(folder), stdin=lines(lacking))


def pack(folder: str, scratch: str, wanted: str, *options: str) -> Path:
    """Write one pack into `scratch`, which is a folder in the store."""
    command = ("-c", "pack.packSizeLimit=0", "pack-objects", "-q", "--delta-base-offset", *options, f"{scratch}/pack")
    return Path(scratch, f"pack-{saving_git(folder, *command, stdin=wanted)}.pack")


def add_pack(folder: str, file: Path, objects: Path) -> None:
    """Move a pack with its index into that folder of objects."""
    with file.open("rb") as content:
        count = int.from_bytes(content.read(12)[8:])
    if count <= SMALL_PACK_OBJECTS and file.stat().st_size <= SMALL_PACK_BYTES:
        store_git(opened(folder), "unpack-objects", "-q", env=_only(objects), stdin=os.fsdecode(file.read_bytes()))
    else:
        for part in (file, file.with_suffix(".idx")):  # Git sees a pack once it has its index.
            part.rename(objects / "pack" / part.name)


def lines(names: Iterable[str]) -> str:
    return "".join(f"{name}\n" for name in names)


def _only(objects: Path) -> dict[str, str]:
    return {"GIT_OBJECT_DIRECTORY": str(objects), "GIT_ALTERNATE_OBJECT_DIRECTORIES": ""}


def _lacking(store: Path, objects: Path, names: list[str]) -> list[str]:
    """Return the names that `objects` lacks. The store's config is used, as a partial clone would download them."""
    if not names:
        return []
    check = ("cat-file", "--buffer", "--batch-check=%(objectname)")
    answers = store_git(store, *check, env=_only(objects), stdin=lines(dict.fromkeys(names))).split("\n")
    return [line.removesuffix(" missing") for line in answers if line.endswith(" missing")]


def agreed_ref(worktree_id: int) -> str:
    """Return the ref that keeps the last content which the home and another host both had."""
    return f"refs/agentic/agreed/{worktree_id}"
