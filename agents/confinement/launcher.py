"""Starts a command in its sandbox, under the guard. All paths are those of this worker, at this moment."""

import contextlib
import logging
import os
import shutil
import sys
import tempfile
import threading
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agents.confinement.access import Access, allowances_for
from agents.confinement.blocked import needs_in
from agents.confinement.branch import BranchCopy
from agents.confinement.checkout import git_settings
from agents.confinement.gates import Asker
from agents.confinement.mounts import Mounting, Places
from agents.confinement.proxy import Proxy
from agents.guard.command import Guarded
from agents.processes.environment import PROXIES
from agents.sandbox import bubblewrap, containers, inside, machine, srt
from agents.sandbox.allowances import HOST, Allowance
from agents.sandbox.choice import BUBBLEWRAP, DOCKER, NONE, PODMAN, SRT, WRAPPER, Choice
from agents.sandbox.view import Mode, View, real
from tasks.lib.errors import Refused

logger = logging.getLogger(__name__)

CARRY_SECONDS = 0.1
# No hard link can cross from the cache's mount to the worktree's, and uv would warn of that each time.
FIXED = {"TMPDIR": "/tmp", "UV_LINK_MODE": "copy"}


@dataclass
class Sandbox:
    choice: Choice
    places: Places
    asker: Asker | None = None
    # A dev server: this machine reaches every port that it listens on.
    is_server: bool = False
    # A check: tests that mock the network fail when told of a proxy, and the name server leads to it anyway.
    is_check: bool = False

    @property
    def is_container(self) -> bool:
        return self.choice.kind in (DOCKER, PODMAN)

    @property
    def hides_home(self) -> bool:
        return self.choice.kind not in (NONE, WRAPPER)

    @cached_property
    def allowances(self) -> list[Allowance]:
        return allowances_for(self.asker)

    def fixed_at_start(self) -> object:
        """Return what cannot change in a sandbox that is open. Its hosts can."""
        if self.choice.kind == NONE:
            return self.choice
        mounted = [each for each in self.allowances if each.kind != HOST]
        return self.choice, replace(self.places, harness=None), mounted

    def start(self, arguments: list[str], cwd: str, env: dict[str, str], mark: str) -> Guarded:
        """Start the command in the sandbox. Raise `Refused` if that is missing."""
        if self.choice.kind == NONE:
            return Guarded(arguments, cwd, env, mark)
        if cause := trouble_with(self.choice):
            facts = {"name": self.choice.name, "cause": cause}
            raise Refused(_("The sandbox “%(name)s” cannot be used, so nothing was started. %(cause)s") % facts)
        if self.choice.kind == WRAPPER:
            words = [each.replace("{folder}", next(iter(self.places.folders))) for each in self.choice.words[1:]]
            return Guarded([_program_of(self.choice), *words, *arguments], cwd, env, mark)
        os.stat(cwd)
        with contextlib.ExitStack() as cleanup:
            scratch = real(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            access, proxy = Access(env, self.asker, self.places.harness, self.is_server), None
            if not self.is_container:  # First, so that it starts while the mounts are worked out.
                proxy = cleanup.enter_context(contextlib.closing(Proxy(access, env, scratch, self.choice.kind == SRT)))
            mounting = Mounting(self.places, env, scratch, cleanup)
            mounting.show_own(access.allowances, can_mount=self.choice.kind != SRT)
            kept = access.variables() | git_settings(env) | FIXED
            if proxy:
                started = self._start_here(arguments, cwd, kept, mark, mounting, proxy)
            else:
                started = self._start_container(arguments, cwd, kept, mark, mounting)
            started.watch(mounting.branches, cleanup.pop_all())
            started.view, started.access, started.proxy = mounting.view, access, proxy
        return started

    def _start_here(
        self, arguments: list[str], cwd: str, env: dict[str, str], mark: str, mounting: Mounting, proxy: Proxy
    ) -> "Confined":
        mounting.show_programs(arguments)
        view, scratch = mounting.finish(), mounting.scratch
        env = {name: value for name, value in env.items() if name.upper() not in PROXIES}
        has_name_server = self.choice.kind == BUBBLEWRAP and bubblewrap.is_unprivileged()
        if not self.is_check or proxy.is_behind_another or not has_name_server:
            env |= proxy.variables(has_name_server)
        if proxy.door:
            view.put(Path(proxy.door), Mode.READ)
        arguments = [sys.executable, "-I", "-S", inside.__file__, proxy.door, str(real(cwd)), *arguments]
        if self.choice.kind == BUBBLEWRAP:
            machine.use_own_name_server(view, scratch)
            return Confined(bubblewrap.command(view, arguments), cwd, env, mark)
        (temporary := scratch / "tmp").mkdir()
        env |= srt.open_home(view, env, f"{cwd} {self.places.harness}", mounting.cleanup) | {"TMPDIR": str(temporary)}
        view.put(temporary, Mode.WRITE)
        # Not from the worktree: srt makes files in the folder that it is started in.
        return Confined(
            srt.command(view, proxy.port, scratch, arguments), str(scratch), srt.environment(env, scratch), mark
        )

    def _start_container(
        self, arguments: list[str], cwd: str, env: dict[str, str], mark: str, mounting: Mounting
    ) -> "Confined":
        if (own_command := settings.DATA_DIR / "bin" / "agentic").exists():
            mounting.view.put(Path("/usr/local/bin/agentic"), Mode.READ, own_command)
        words = containers.command(self.choice, _program_of(self.choice), mounting.finish(), cwd, env, arguments)
        return Confined(words, cwd, env | {"PATH": os.environ.get("PATH", os.defpath)}, mark)


class Confined(Guarded):
    """A command in a sandbox. While it runs, its commits are carried over to the real branch."""

    view: View
    access: Access
    proxy: Proxy | None

    def needs(self, output: str, has_failed: bool) -> list[Allowance]:
        """Return what the sandbox refused the command, and what `output` shows that it missed."""
        return list(dict.fromkeys([*self.access.refused, *needs_in(output, self.view, self.access, has_failed)]))

    def watch(self, branches: list[BranchCopy], cleanup: contextlib.ExitStack) -> None:
        self._branches, self._cleanup, self._has_ended = branches, cleanup, threading.Event()
        self._carrier = threading.Thread(target=self._carry, args=[branches], daemon=True)
        self._carrier.start()

    def begin_turn(self, sandbox: Sandbox) -> None:
        """Let another turn use the sandbox, with the hosts that are allowed for it."""
        self.access.serve(sandbox.asker, sandbox.allowances)
        for branch in self._branches:
            branch.begin_turn()

    def catch_up(self) -> None:
        """Show the user's branches as they are now, and protect the commits that they have made meanwhile."""
        for branch in self._branches:
            branch.show_others()
            branch.checkout.pack_history()

    def rest(self, is_quiet: bool) -> None:
        """Leave git as the sandbox's end would. `is_quiet` says that no command is left running in it."""
        for branch in self._branches:
            branch.rest(is_quiet)

    def has_left_branch(self) -> bool:
        return any(branch.has_left() for branch in self._branches)

    def is_stale(self) -> bool:
        """Return whether git's files have changed outside in a way that only a new sandbox would see."""
        return self.has_left_branch() or any(branch.is_stale() for branch in self._branches)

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
    """Return why the sandbox cannot be used on this machine, or ""."""
    if choice.kind in (BUBBLEWRAP, SRT):
        return (bubblewrap if choice.kind == BUBBLEWRAP else srt).trouble()
    is_there = choice.kind == NONE or _program_of(choice)
    return "" if is_there else _("Its program was not found; install it, or choose another sandbox.")


def _program_of(choice: Choice) -> str:
    found = shutil.which(os.path.expanduser(choice.words[0]) if choice.kind == WRAPPER else choice.kind)
    return os.path.abspath(found) if found else ""
