"""The built-in sandbox: this machine's own programs, in namespaces of their own."""

import os
import shutil
import stat
import subprocess
import sys

from django.utils.translation import gettext as _

from agents.sandbox.view import Mode, View

# Not --die-with-parent, which would leave an agent no moment to save its session. The guard ends it all.
ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
TRIAL_SECONDS = 30
_proven: set[str] = set()


def trouble() -> str:
    """Return why bubblewrap cannot be used here, or "". Containers and some distributions forbid its namespaces."""
    if sys.platform != "linux":
        return _("It needs Linux.")
    if not (program := shutil.which("bwrap")):
        return _("There is no “bwrap” on the PATH; install the package bubblewrap.")
    if program not in _proven:
        try:
            trial = subprocess.run([program, *ISOLATION, "true"], capture_output=True, timeout=TRIAL_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        if trial.returncode:
            return _("It does not start: %(cause)s") % {"cause": trial.stderr.decode(errors="replace").strip()[:300]}
        _proven.add(program)
    return ""


def is_unprivileged() -> bool:
    """Return whether bwrap is not setuid. In root's namespaces the proxy could not listen on low ports."""
    return not os.stat(shutil.which("bwrap") or "bwrap").st_mode & stat.S_ISUID


def command(view: View, arguments: list[str]) -> list[str]:
    words = [shutil.which("bwrap") or "bwrap", *ISOLATION]
    for mount in view:
        if mount.mode == Mode.EMPTY:
            words += ["--tmpfs", str(mount.path)]
        elif mount.mode == Mode.READ and view.mode_at(mount.path.parent) == Mode.EMPTY:
            words += ["--ro-bind-try", str(mount.source), str(mount.path)]  # Git's passing files may be gone by then.
        else:
            option = {Mode.READ: "--ro-bind", Mode.WRITE: "--bind", Mode.LINK: "--symlink"}[mount.mode]
            words += [option, str(mount.source), str(mount.path)]
    return [*words, "--chdir", "/", "--", *arguments]
