"""Fetches one branch from a remote, with no prompt and a time limit."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile

from django.utils.translation import gettext as _

from tasks.lib.git import git_command, git_environment
from tasks.lib.git_errors import GitError, known_failure
from tasks.lib.transactions import require_no_transaction

# A blank GIT_ASKPASS also turns off `core.askPass` and SSH_ASKPASS.
NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# A blank `--refmap` keeps the remote's own refspec, which may name local branches, from being applied too.
ONE_REF_ONLY = ("--no-tags", "--no-prune", "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules")
GENERAL_ADVICE = re.compile(r"(hint|warning):|Please make sure|and the repository exists", re.IGNORECASE)


class FetchTimedOut(GitError):
    def __init__(self) -> None:
        super().__init__(_("It did not answer in time."))


def fetch_ref(store: str, source: str, theirs: str, ours: str, seconds: float) -> bool:
    """Fetch the ref `theirs` of a remote or URL into the ref `ours`. Return False if the remote has no such ref."""
    require_no_transaction("git")
    fetch = ("-c", "credential.interactive=false", "fetch", "--quiet", "--no-auto-maintenance", *ONE_REF_ONLY)
    with tempfile.TemporaryFile() as said:  # An ssh that stays to share its connection would keep a pipe open.
        process = subprocess.Popen(
            git_command(store, *fetch, "--", source, f"+{theirs}:{ours}"),
            env=git_environment() | NO_PROMPTS,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=said,
            start_new_session=True,  # With no terminal, ssh cannot ask for a passphrase.
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            _end(process)
            raise FetchTimedOut from None
        said.seek(0)
        stderr = said.read(100_000)
    if process.returncode and b"couldn't find remote ref" not in stderr:
        raise known_failure(stderr, store) or GitError(_cause_in(stderr.decode(errors="replace")))
    return not process.returncode


def _end(process: subprocess.Popen[bytes]) -> None:
    """End git and its helpers. SIGTERM comes first, on which git removes its lock files."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(0.2)


def _cause_in(said: str) -> str:
    """Return the first line that names the cause. ssh's own comes before git's general one."""
    line = next((each.strip() for each in said.splitlines() if each.strip() and not GENERAL_ADVICE.match(each)), "")
    return re.sub(r"(?<=://)[^/\s]*@", "", line.removeprefix("fatal: "))[:300] or _("git was killed.")
