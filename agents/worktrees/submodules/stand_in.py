"""Runs git on an inner repository's objects, index and files, without its config."""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from agents.worktrees import git_crypt
from agents.worktrees.checkout import SPARSE_PATTERNS
from tasks.lib.git import OFFLINE, ask_git
from tasks.lib.git_dirs import common_dir_of, git_dir_of

SHA1_LENGTH = 40
# A stand-in has no refs, so it must prune nothing. It is gone afterwards, so it must keep no part of the index.
CONFIG = """
[core]
repositoryFormatVersion = 1
splitIndex = false
[extensions]
objectFormat = %s
preciousObjects = true
"""
# Settings that say how files are written, and name no command.
HARMLESS = r"^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|sparsecheckout(cone)?)$"


@contextlib.contextmanager
def stand_in(folder: str, head: str) -> Iterator[dict[str, str]]:
    """Yield the environment of an empty repository at `head`, which borrows everything else from `folder`'s."""
    own = git_dir_of(folder)
    shared = common_dir_of(own)
    with tempfile.TemporaryDirectory() as scratch:
        empty = Path(scratch)
        for name in ("refs", "info"):
            (empty / name).mkdir()
        (empty / "HEAD").write_text(f"{head}\n")
        (empty / "config").write_text(CONFIG % ("sha1" if len(head) == SHA1_LENGTH else "sha256"))
        lent = dict.fromkeys(("objects", "lfs", "shallow", "info/exclude"), shared)
        split_index = [each.name for each in own.glob("sharedindex.*")]
        lent |= dict.fromkeys((git_crypt.NAME, SPARSE_PATTERNS, *split_index), own)
        for name, lender in lent.items():
            if (lender / name).exists():
                (empty / name).symlink_to(lender / name)
        env = {"GIT_DIR": scratch, "GIT_WORK_TREE": folder, "GIT_INDEX_FILE": str(own / "index")}
        settings = safe_settings(shared)
        for number, (key, value) in enumerate(settings.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        yield env | OFFLINE | {"GIT_CONFIG_COUNT": str(len(settings))}


def safe_settings(git_dir: Path) -> dict[str, str]:
    """Return what a config says of how files are written. The filters that we know get their usual commands."""
    settings = {}
    for key, value in _settings(git_dir, rf"{HARMLESS}|^filter\.").items():
        if not key.startswith("filter."):
            settings[key] = value
        elif known := _known_filter(name := key.removeprefix("filter.").rpartition(".")[0]):
            settings |= {f"filter.{name}.{part}": command for part, command in known.items()}
    return settings


def has_own_filter(git_dir: Path) -> bool:
    """Return whether the repository's files go through a filter that a stand-in does not run."""
    return bool(_settings(git_dir, r"^filter\..*\.(smudge|process)$").keys() - safe_settings(git_dir).keys())


def _settings(git_dir: Path, pattern: str) -> dict[str, str]:
    listing = ask_git(git_dir.anchor, "config", "-z", "--file", str(git_dir / "config"), "--get-regexp", pattern)
    entries = (entry.partition("\n") for entry in listing.split("\0") if entry)
    return {key: value if has_value else "true" for key, has_value, value in entries}


def _known_filter(name: str) -> dict[str, str]:
    if name == "lfs":
        return {"process": "git-lfs filter-process", "smudge": "git-lfs smudge -- %f", "required": "true"}
    if found := re.fullmatch(r"git-crypt(?:-([\w-]+))?", name):
        key = f" --key-name={found[1]}" if found[1] else ""
        return {"smudge": f"git-crypt smudge{key}", "clean": f"git-crypt clean{key}", "required": "true"}
    return {}
