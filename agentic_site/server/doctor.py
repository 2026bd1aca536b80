"""Finds what is wrong with this installation, and names each remedy. It changes nothing, and asks no service."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils.translation import gettext as _

from agentic_site.config.environment import StartupError
from agentic_site.server.prepare import check_options
from agents.confinement.health import default_trouble, missing_sandboxes
from agents.confinement.policy import own_sandbox
from agents.harnesses.models import Harness
from agents.job_queue.models import Worker
from agents.options import WORKTREE_ROOT
from agents.workflows.extensions.models import Extension
from items.errors import ServiceFailed
from items.net import credentials
from tasks.lib import disk
from tasks.lib.git import ask_git
from tasks.models import Repository

Finding = dict[str, str]
OK, WARNING, FAILED = "ok", "warning", "failed"
OLDEST_GIT = (2, 38)
GB = 10**9


def examine() -> list[Finding]:
    return [*_git(), *disks(), *_workers(), *_connections(), *_set_up()]


def examine_without_server() -> list[Finding]:
    found = [_finding("Server", WARNING, "None is running.", "Start one with “agentic serve”."), *_git()]
    try:
        check_options()
        return [*found, *disks(), *_set_up()]
    except StartupError as error:
        return [*found, _finding("Settings", FAILED, str(error), "Mend that in the environment or in .env.")]
    except DatabaseError as error:
        if full := disk.behind(error):
            return [*found, _finding("Disk", FAILED, str(full))]
        return [
            *found,
            _finding("Database", WARNING, f"It cannot be read yet ({error}).", "A start makes or upgrades it."),
        ]


def _set_up() -> list[Finding]:
    return [*_agents(), *_sandboxes(), *_tokens(), *_repositories(), *_extensions()]


def _finding(name: str, status: str, detail: str, remedy: str = "") -> Finding:
    return {"name": name, "status": status, "detail": detail, "remedy": "" if status == OK else remedy}


def _git() -> Iterator[Finding]:
    found = re.search(r"(\d+)\.(\d+)\S*", ask_git(settings.DATA_DIR, "--version") if shutil.which("git") else "")
    status = OK if found and (int(found[1]), int(found[2])) >= OLDEST_GIT else FAILED
    yield _finding("Git", status, found[0] if found else _("It is not on the PATH."), _("Install git 2.38 or newer."))
    if found and not ask_git(settings.DATA_DIR, "config", "user.email"):
        remedy = _("Unless each repository has its own, run: git config --global user.email you@example.com")
        yield _finding(_("Git identity"), WARNING, _("None is set, and a landing needs one."), remedy)


def disks() -> Iterator[Finding]:
    own = {each.stat().st_dev: each for each in (WORKTREE_ROOT.get(), settings.DATA_DIR) if each.exists()}
    for folder in own.values():
        free = shutil.disk_usage(folder).free
        detail = str(disk.full(folder) or "") or _("%(free).1f GB are free at %(path)s.") % {
            "free": free / GB,
            "path": folder,
        }
        remedy = _("Free some space, such as by removing the worktrees of closed tasks.")
        yield _finding(_("Disk"), OK if free > 5 * GB else WARNING if free > disk.LOW_BELOW else FAILED, detail, remedy)
    others = disk.own_folders()
    with contextlib.suppress(DatabaseError):  # A full disk may be why it cannot be read.
        others += Repository.objects.values_list("path", flat=True)[:1000]
    for device, other in {os.stat(each).st_dev: each for each in others if os.path.isdir(each)}.items():
        if device not in own and (full := disk.full(other)):
            yield _finding(_("Disk"), FAILED, str(full))


def _workers() -> Iterator[Finding]:
    slots = list(Worker.objects.alive().values_list("slots", flat=True))
    detail = (
        _("%(count)s runs can go at once.") % {"count": sum(slots)} if slots else _("None is alive, so nothing runs.")
    )
    yield _finding(_("Workers"), OK if slots else FAILED, detail, _("Start one with “agentic worker”."))


def _connections() -> Iterator[Finding]:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            allowed = int(cursor.execute("SHOW max_connections").fetchone()[0])
        needed = 17 + sum(10 + 2 * slots for slots in Worker.objects.alive().values_list("slots", flat=True))
        detail = _("It allows %(allowed)s connections, and up to %(needed)s are needed.") % {
            "allowed": allowed,
            "needed": needed,
        }
        yield _finding("PostgreSQL", OK if allowed > needed else WARNING, detail, _("Raise its max_connections."))


def _agents() -> Iterator[Finding]:
    harnesses = list(Harness.objects.all())
    installed = [each for each in harnesses if each.is_available]
    ways = "\n".join(dict.fromkeys(each.profile.install for each in harnesses if each.profile.install))
    detail = ", ".join(each.name for each in installed) or _("None is installed.")
    yield _finding(_("Agents"), OK if installed else FAILED, detail, _("Run one of these:\n%(ways)s") % {"ways": ways})
    for each in harnesses:
        if each.is_default and not each.is_available:
            yield _finding(each.name, FAILED, each.why_missing, _("Install it, or make another the default."))
        elif each.program and each.is_held:
            yield _finding(
                each.name,
                WARNING,
                each.held_because,
                _("Wait, or run: agentic harness release %(id)s") % {"id": each.pk},
            )
        elif each.program and (error := each.offers.get("error")):
            yield _finding(each.name, WARNING, error, each.profile.login or _("Check its command and its login."))


def _sandboxes() -> Iterator[Finding]:
    cause, remedy = default_trouble()
    detail = cause or _("Checks, setups and runs that allow everything work in %(name)s.") % {"name": own_sandbox()}
    yield _finding(_("Sandbox"), WARNING if cause else OK, detail, remedy)
    for name, cause in missing_sandboxes():
        yield _finding(_("Sandbox of %(name)s") % {"name": name}, FAILED, cause, _("Mend that, or choose another."))


def _tokens() -> Iterator[Finding]:
    for name, read, remedy in (
        ("GitHub", credentials.github_token, _("Set GH_TOKEN, or run “gh auth login”.")),
        ("Slack", lambda: credentials.secret(credentials.SLACK), _("To read threads, set SLACK_TOKEN.")),
    ):
        try:
            status, detail = (OK, _("There is a token.")) if read() else (WARNING, _("There is no token."))
        except ServiceFailed as cause:
            status, detail = FAILED, str(cause)
        yield _finding(name, status, detail, remedy)


def _repositories() -> Iterator[Finding]:
    for each in Repository.objects.all()[:1000]:
        if not os.path.isdir(each.path):
            remedy = _("If you moved it, run: agentic repository update %(id)s --path NEW") % {"id": each.pk}
            yield _finding(each.name, WARNING, _("%(path)s is gone.") % {"path": each.path}, remedy)


def _extensions() -> Iterator[Finding]:
    extensions = list(Extension.objects.all())
    for each in [each for each in extensions if each.error]:
        remedy = _("Mend it and run “agentic ext update”, or remove it.")
        yield _finding(_("Extension %(name)s") % {"name": each}, FAILED, each.error.strip()[-300:], remedy)
    if not any(each.error for each in extensions):
        yield _finding(_("Extensions"), OK, ", ".join(map(str, extensions)) or _("There are none."))
