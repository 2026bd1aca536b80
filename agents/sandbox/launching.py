"""Starts a command in its sandbox, under the guard. All paths are those of this worker, at this moment."""

import contextlib
import logging
import os
import shutil
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agents.models import Harness
from agents.processes.guarded import Guarded
from agents.sandbox import bubblewrap, containers, machine, toolchains
from agents.sandbox.branch import BranchCopy
from agents.sandbox.checkout import Checkout, git_settings
from agents.sandbox.choice import BUBBLEWRAP, DOCKER, NONE, PODMAN, WRAPPER, Choice
from agents.sandbox.stand_in import stand_in_for_checkout
from agents.sandbox.state import show_state
from agents.sandbox.view import Mode, View, real
from tasks.errors import Refused

logger = logging.getLogger(__name__)

CARRY_SECONDS = 0.1
# No hard link can cross from the cache's mount to the worktree's, and uv would warn of that each time.
FIXED = {"TMPDIR": "/tmp", "UV_LINK_MODE": "copy"}
# They lead to the user's session, or to a database.
WITHHELD = frozenset(
    {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"}
    | {"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "TMUX", "PGPASSWORD", "PGPASSFILE"}
)


@dataclass
class Sandbox:
    choice: Choice
    # The folders to work in, each with the branch that is its own while HEAD is detached.
    folders: dict[str, str]
    writes: bool = True
    readable: list[str | Path] = field(default_factory=list)
    harness: Harness | None = None
    # For a check: the user's checkout, whose place its one folder takes.
    stands_in_for: str = ""

    @property
    def is_container(self) -> bool:
        return self.choice.kind in (DOCKER, PODMAN)

    @property
    def hides_home(self) -> bool:
        return self.choice.kind not in (NONE, WRAPPER)

    def start(self, arguments: list[str], cwd: str, env: dict[str, str], mark: str) -> Guarded:
        """Raises `Refused` if the sandbox is missing."""
        if self.choice.kind == NONE:
            return Guarded(arguments, cwd, env, mark)
        if cause := trouble_with(self.choice):
            facts = {"name": self.choice.name, "cause": cause}
            raise Refused(_("The sandbox “%(name)s” cannot be used, so nothing was started. %(cause)s") % facts)
        if self.choice.kind == WRAPPER:
            words = [each.replace("{folder}", next(iter(self.folders))) for each in self.choice.words[1:]]
            return Guarded([_program_of(self.choice), *words, *arguments], cwd, env, mark)
        os.stat(cwd)
        with contextlib.ExitStack() as cleanup:
            view, branches = self._view(arguments, env, cleanup)
            env = env | git_settings(env) | FIXED
            kept = {name: value for name, value in env.items() if name not in WITHHELD}
            if self.choice.kind == BUBBLEWRAP:
                arguments, env = bubblewrap.command(view, cwd, arguments), kept
            else:
                arguments = containers.command(self.choice, _program_of(self.choice), view, cwd, kept, arguments)
            started = Confined(arguments, cwd, env, mark)
            started.watch(branches, cleanup.pop_all())
        return started

    def _view(
        self, arguments: list[str], env: dict[str, str], cleanup: contextlib.ExitStack
    ) -> tuple[View, list[BranchCopy]]:
        """What is writable comes first, so that no link in there can have something else shown."""
        view, branches = View(), []
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        machine.hide_what_is_private(view, env)
        for folder in self.folders:
            _require_narrow(real(folder), env)
            view.show(folder)
            view.put(real(folder), Mode.WRITE if self.writes else Mode.READ)
        machine.show_chosen(view)
        for folder, own_branch in self.folders.items():
            checkout = Checkout.at(real(folder))
            if self.writes:
                _protect_dot_git(view, real(folder), cleanup)
            if checkout and checkout.is_worktree and self.writes:
                branches.append(branch := BranchCopy.open(checkout, own_branch))
                cleanup.callback(branch.close)
                checkout.open_for_commits(view)
                branch.show(view)
            if checkout:
                checkout.show_for_reading(view)
        if self.harness:
            show_state(view, self.harness, env, scratch)
        for path in self.readable:
            view.show(path)
        machine.show_agentic(view)
        if self.choice.kind == BUBBLEWRAP:
            machine.show_tools(view, env)
            toolchains.show_programs(view, env)
            machine.keep_path(view, env, scratch)
            machine.show_program(view, arguments)
            machine.hide_sockets(view)
        elif (own_command := settings.DATA_DIR / "bin" / "agentic").exists():
            view.put(Path("/usr/local/bin/agentic"), Mode.READ, own_command)
        toolchains.show_caches(view, env)
        toolchains.show_registry_settings(view, env, scratch)
        if self.stands_in_for:
            stand_in_for_checkout(view, real(self.stands_in_for), real(next(iter(self.folders))), env)
        machine.hide_secrets(view, env)
        return view, branches


class Confined(Guarded):
    """While it runs, its commits are carried over to the real branch."""

    def watch(self, branches: list[BranchCopy], cleanup: contextlib.ExitStack) -> None:
        self._cleanup, self._has_ended = cleanup, threading.Event()
        self._carrier = threading.Thread(target=self._carry, args=[branches], daemon=True)
        self._carrier.start()

    def end(self) -> None:
        with self._cleanup:
            super().end()
            self._has_ended.set()
            self._carrier.join()

    def _carry(self, branches: list[BranchCopy]) -> None:
        try:
            while branches and not self._has_ended.wait(CARRY_SECONDS):
                for branch in branches:
                    branch.carry_over()
        except (OSError, Refused):
            logger.exception("A sandbox’s commits will be carried over only when it ends")


def trouble_with(choice: Choice) -> str:
    """Why it cannot be used on this machine, or nothing."""
    if choice.kind in (NONE, BUBBLEWRAP):
        return bubblewrap.trouble() if choice.kind == BUBBLEWRAP else ""
    return "" if _program_of(choice) else _("Its program was not found; install it, or choose another sandbox.")


def _program_of(choice: Choice) -> str:
    found = shutil.which(os.path.expanduser(choice.words[0]) if choice.kind == WRAPPER else choice.kind)
    return os.path.abspath(found) if found else ""


def _require_narrow(folder: Path, env: dict[str, str]) -> None:
    if folder == settings.DATA_DIR or any(real(home).is_relative_to(folder) for home in machine.homes(env)):
        cause = _("A sandbox that may write %(path)s would hold nothing back; work in a folder inside it.")
        raise Refused(cause % {"path": folder})


def _protect_dot_git(view: View, folder: Path, cleanup: contextlib.ExitStack) -> None:
    """Where there is none, an empty one keeps the place: git outside would obey a repository that was made there."""
    if not os.path.lexists(dot_git := folder / ".git"):
        dot_git.mkdir()
        cleanup.callback(_remove_if_empty, dot_git)
    view.protect(dot_git)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
