"""The repository's hooks are those of the user's own checkout, which a task's work cannot alter."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile

from django.utils.translation import gettext as _

from agents.worktrees.layout import user_checkout
from tasks.git import TIME_LIMIT, git, git_environment

SAID_LENGTH = 200


def hooks_folder(store: str) -> str:
    asked = ("rev-parse", "--is-bare-repository", "--path-format=absolute", "--git-path", "hooks")
    is_bare, folder = git(store, *asked, hooks=True).split("\n", 1)
    if is_bare == "true" and (checkout := user_checkout(store)):  # `core.hooksPath` may be relative to a checkout.
        return git(checkout, *asked, hooks=True).split("\n", 1)[1]
    return folder


def run_post_checkout(store: str, path: str) -> str:
    """Run the hook in a new worktree, as `git worktree add` does. Return a warning if it fails."""
    hook = os.path.join(hooks_folder(store), "post-checkout")
    if not os.path.isfile(hook) or not os.access(hook, os.X_OK):
        return ""
    head = git(path, "rev-parse", "HEAD")
    # Through a shell, since git also runs a script that has no `#!` line.
    code, said = _run(["sh", "-c", '"$0" "$@"', hook, "0" * len(head), head, "1"], path)
    if code == 0:
        return ""
    if code is None:
        cause = _("it did not finish in ten minutes")
    else:
        said = re.sub(rf"^{re.escape(hook)}: (line )?\d+: ", "", said)[-SAID_LENGTH:]  # The shell's prefix.
        cause = said or _("exit code %(code)s, with no message") % {"code": code}
    warning = _(
        "The repository’s post-checkout hook failed in this worktree (%(cause)s); "
        "if the work needs what it does, do that in the setup command."
    )
    return warning % {"cause": cause}


def _run(command: list[str], folder: str) -> tuple[int | None, str]:
    """Return its exit code and its last line. A pipe would be held open by what a hook starts in the background."""
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            code = process.wait(TIME_LIMIT)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return None, ""
        output.seek(max(output.seek(0, os.SEEK_END) - 4096, 0))
        last = output.read().decode(errors="replace").strip().rpartition("\n")[2]
    return code, "".join(filter(str.isprintable, last))
