"""Turns what git printed as it failed into a sentence with the cause and the way on."""

import re
import shlex
from pathlib import Path

from django.utils.translation import gettext as _

from tasks.lib import disk
from tasks.lib.errors import Invalid
from tasks.lib.git_dirs import common_dir_of, git_dir_of


class GitError(Invalid):
    pass


class LfsContentMissing(GitError):
    pass


class GitDiskFull(disk.DiskFull, GitError):
    pass


def failure_of(command: str, stderr: bytes, folder: str | Path = "") -> GitError:
    """Return the error for a git command that failed in `folder`."""
    return known_failure(stderr, folder) or GitError(
        _("git %(command)s failed: %(cause)s") % {"command": command, "cause": cause_in(stderr)}
    )


def failure_behind(error: OSError, folder: str) -> GitError:
    """Return the error for a file that Agentic itself could not read or write during git's work in `folder`."""
    full = disk.behind(error, folder)
    return GitDiskFull(str(full)) if full else GitError(f"{error.filename or folder}: {error.strerror}")


def cause_in(stderr: bytes) -> str:
    lines = [line for line in stderr.decode(errors="replace").strip().splitlines() if not line.startswith("hint:")]
    return next((line for line in lines if line.startswith(("fatal:", "error:"))), lines[-1] if lines else "")


def locked_by(path: str) -> GitError:
    return GitError(_("Git is locked by %(path)s; if no git command is running, delete that file.") % {"path": path})


def known_failure(stderr: bytes, folder: str | Path = "") -> GitError | None:
    """Return the error for a failure that the repository's state caused, whichever command met it."""
    text = stderr.decode(errors="replace")
    if found := re.search(r"dubious ownership in repository at '(.+)'", text):
        command = f"git config --global --add safe.directory {shlex.quote(found[1])}"
        cause = _("%(path)s belongs to another user, so git does not trust it; if you do, run “%(command)s”.")
        return GitError(cause % {"path": found[1], "command": command})
    if found := re.search(r"cannot use bare repository '(.+)' \(safe\.bareRepository", text):
        cause = _("Your safe.bareRepository setting keeps git out of %(path)s; add one of its worktrees instead.")
        return GitError(cause % {"path": found[1]})
    if found := re.search(r"Unable to create '(.+\.lock)': File exists", text):
        return locked_by(found[1])
    written = [folder, common_dir_of(git_dir_of(folder))] if folder else []
    if disk.FAILED_WRITE.search(text) and (full := disk.behind_output(text, *written)):
        return GitDiskFull(str(full))
    if found := re.search(r"fatal: (.+): (?:smudge|clean) filter '?([^\s']+)'? failed", text):
        return _failure_of_filter(found[2], found[1], text)
    if re.search(r"could not fetch \w+ from promisor remote", text):
        return GitError(
            _("This partial clone lacks files that are needed, and cannot reach its remote; connect, then try again.")
        )
    if "refusing to merge unrelated histories" in text:
        return GitError(_("The work and its base have no commit in common; rebase the work onto its base."))
    if found := re.search(r"unknown repository extensions? found:\s+(\w+)", text):
        cause = _("The repository uses “%(name)s”, which the git on Agentic’s PATH is too old for; upgrade git.")
        return GitError(cause % {"name": found[1]})
    return None


def _failure_of_filter(name: str, path: str, text: str) -> GitError:
    facts = {"name": name, "path": path}
    if re.search("not found$|cannot run .+: No such file", text, re.MULTILINE) and "Smudge error" not in text:
        cause = _("%(path)s needs the git filter “%(name)s”, whose program was not found; put it on Agentic’s PATH.")
    elif "Smudge error" in text:
        cause = _("Git LFS does not have %(path)s and cannot download it; run “git lfs pull” once it can.")
        return LfsContentMissing(cause % facts)
    elif name.startswith("git-crypt"):
        cause = _("git-crypt has no key for %(path)s; run “git-crypt unlock” in your checkout.")
    else:
        said = [line for line in text.splitlines() if line.strip() and not line.startswith(("error:", "fatal:"))]
        facts["said"] = f" ({said[-1].strip()[:200]})" if said else ""
        cause = _("The git filter “%(name)s” failed on %(path)s%(said)s; make it work in a new worktree too.")
    return GitError(cause % facts)
