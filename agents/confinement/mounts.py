"""Works out the mounts of one sandbox."""

import contextlib
import os
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from agents.confinement.agent_extras import show_extras
from agents.confinement.agent_files import show_state
from agents.confinement.branch import BranchCopy
from agents.confinement.checkout import Checkout
from agents.harnesses.models import Harness
from agents.sandbox import machine, toolchains
from agents.sandbox.allowances import Allowance
from agents.sandbox.git_logins import configs_in, hide_logins
from agents.sandbox.ignored import show_without_ignored
from agents.sandbox.stand_in import show_named_environments, stand_in_for_checkout
from agents.sandbox.view import Mode, View, real
from tasks.lib.errors import Refused
from tasks.lib.git_dirs import common_dir_of, git_dir_of, has_repository
from tasks.models import Repository


@dataclass
class Places:
    """The parts of the machine that are a job's own."""

    # The folders to work in, each with the branch that is its own while HEAD is detached.
    folders: dict[str, str]
    writes: bool = True
    readable: list[str | Path] = field(default_factory=list)
    # Other checkouts, of which it reads what git does not ignore.
    checkouts: list[str] = field(default_factory=list)
    # For a check: the user's checkout, whose place its one folder takes.
    stands_in_for: str = ""
    # The text of the hooks that it runs.
    scripts: str = ""
    harness: Harness | None = None


class Mounting:
    """Builds a sandbox's view. What is writable comes first, so that no link there can have something else shown."""

    def __init__(self, places: Places, env: dict[str, str], scratch: Path, cleanup: contextlib.ExitStack) -> None:
        self.places, self.env, self.scratch, self.cleanup = places, env, scratch, cleanup
        self.view, self.branches = View(), list[BranchCopy]()
        self._chosen: list[Path] = []
        self._git_configs: list[Path] = []
        self._can_mount = True

    def show_own(self, allowances: list[Allowance], can_mount: bool) -> None:
        """Mount the job's folders, git and agent files. Without `can_mount`, git is opened where it is."""
        view, places, self._can_mount = self.view, self.places, can_mount
        machine.hide_what_is_private(view, self.env)
        for folder in places.folders:
            self._require_narrow(real(folder))
            view.show(folder)
            view.put(real(folder), Mode.WRITE if places.writes else Mode.READ)
        self._chosen = machine.show_chosen(view, allowances)
        self._hide_checkouts()
        for folder, own_branch in places.folders.items():
            self._show_git(real(folder), own_branch, can_mount)
        if places.harness:
            show_state(view, places.harness, self.env, self.scratch)
        for path in places.readable:
            view.show(path)
        machine.show_agentic(view)

    def show_programs(self, arguments: list[str]) -> None:
        """Mount the programs that are installed on this machine."""
        machine.show_tools(self.view, self.env)
        toolchains.show_programs(self.view, self.env)
        machine.keep_path(self.view, self.env, self.scratch)
        machine.show_program(self.view, arguments)
        for checkout in filter(None, (*self.places.checkouts, self.places.stands_in_for)):
            show_named_environments(self.view, real(checkout), " ".join([*arguments, self.places.scripts]))

    def finish(self) -> View:
        view, places = self.view, self.places
        toolchains.show_caches(view, self.env)
        toolchains.show_registry_settings(view, self.env, self.scratch)
        for checkout in sorted({*map(real, places.checkouts)} - {real(places.stands_in_for or os.sep)}):
            if not self._holds_a_home(checkout) and has_repository(str(checkout)):
                view.show(checkout / ".git")
                view.show(shared := common_dir_of(git_dir_of(str(checkout))))
                self._git_configs += configs_in(shared)
                show_without_ignored(view, checkout, self._chosen)
        if places.stands_in_for and not self._holds_a_home(checkout := real(places.stands_in_for)):
            stand_in_for_checkout(view, checkout, real(next(iter(places.folders))))
        if places.harness:
            show_extras(view, places.harness, self.env, self._chosen)
        hide_logins(view, self._git_configs, self.scratch, self._chosen, self._can_mount)
        machine.hide_sockets(view, self._chosen)
        machine.hide_secrets(view, self.env)
        return view

    def _hide_checkouts(self) -> None:
        """Hide the user's checkouts that are among the system's folders, such as in /opt."""
        known = (*Repository.objects.values_list("path", flat=True), *self.places.checkouts, self.places.stands_in_for)
        for path in map(real, filter(None, known)):
            is_chosen = any(map(path.is_relative_to, self._chosen))
            if (
                self.view.mode_at(path) == Mode.READ
                and not self.view.has(path)
                and not is_chosen
                and path.parent != path
            ):
                self.view.hide(path)

    def _show_git(self, folder: Path, own_branch: str, can_mount: bool) -> None:
        checkout = Checkout.at(folder)
        if self.places.writes:
            self._protect_dot_git(folder)
        if checkout and checkout.is_worktree and self.places.writes:
            self.branches.append(branch := BranchCopy.open(checkout, own_branch))
            self.cleanup.callback(branch.close)
            checkout.open_for_commits(self.view, can_mount)
            branch.show(self.view) if can_mount else branch.open_in_place(self.view)
        if checkout:
            self._git_configs += checkout.show_for_reading(self.view)

    def _protect_dot_git(self, folder: Path) -> None:
        """Make `.git` read-only. If there is none, an empty one is made, as git outside would obey a new one."""
        if not os.path.lexists(dot_git := folder / ".git"):
            dot_git.mkdir()
            self.cleanup.callback(_remove_if_empty, dot_git)
        self.view.protect(dot_git)

    def _require_narrow(self, folder: Path) -> None:
        if folder == settings.DATA_DIR or self._holds_a_home(folder):
            cause = _("A sandbox that may write %(path)s would hold nothing back; work in a folder inside it.")
            raise Refused(cause % {"path": folder})

    def _holds_a_home(self, folder: Path) -> bool:
        return any(real(home).is_relative_to(folder) for home in machine.homes(self.env))


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
