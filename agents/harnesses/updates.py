"""Bringing a harness to its newest version."""

import os
import shutil
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.harnesses.environment import harness_environment
from agents.harnesses.models import Harness
from agents.harnesses.npm import Package
from agents.harnesses.profiles import RUNNERS
from agents.job_queue.lookups import all_runs
from agents.processes.environment import in_a_shell, inherited_environment
from agents.processes.models import Process, ProcessQuerySet
from agents.processes.services import start_process
from tasks.lib import provenance
from tasks.lib.errors import Refused

TIME_LIMIT = 1800
# In an update's environment, it names the harness.
MARK = "AGENTIC_UPDATED_HARNESS"


def packages_of(harness: Harness) -> list[Package]:
    """Return the harness's npm packages that are installed on this machine."""
    if not harness.program or _runner_of(harness):
        return []
    env = harness_environment(harness)
    programs = [shutil.which(each, path=env.get("PATH")) for each in harness.profile.programs(harness.program, env)]
    return [Package.behind(each, name) for each, name in zip(programs, harness.profile.packages, strict=True) if each]


def obstacle_to(harness: Harness, packages: list[Package]) -> str:
    """Return why no part of the harness can be updated, or ""."""
    if not harness.program:
        return harness.why_missing
    if runner := _runner_of(harness):
        return _("%(runner)s picks its version at each start.") % {"runner": runner}
    if not packages:
        return _("Agentic does not know where it comes from; update it the way that you installed it.")
    return packages[0].obstacle if all(each.obstacle for each in packages) else ""


def updates_under_way() -> ProcessQuerySet:
    return Process.objects.active().filter(kind=Process.Kind.UPDATE).defer("log")


def update_harness(harness: Harness) -> Process | None:
    """Start the process that updates the harness. Return None if it is the newest already."""
    provenance.require_person(_("Only a person can update an agent."))
    packages = packages_of(harness)
    if obstacle := obstacle_to(harness, packages):
        raise Refused(obstacle)
    env = inherited_environment()
    if not (behind := [each for each in packages if each.is_behind(each.ask_newest(env))]):
        return None
    if not (command := " && ".join(each.update_command(env) for each in behind if not each.obstacle)):
        raise Refused(behind[0].obstacle)
    users = [each for each in Harness.objects.all() if set(packages_of(each)) & set(behind)]
    with transaction.atomic():
        if run := all_runs().active().filter(session__harness__in=users).first():
            cause = _("Run %(id)s uses %(name)s; wait for it or stop it, then update.")
            raise Refused(cause % {"id": run.pk, "name": harness})
        if other := updates_under_way().first():  # Two installs in one prefix break each other.
            raise Refused(_("Process %(id)s is updating an agent; wait for it.") % {"id": other.pk})
        Harness.objects.filter(pk__in=[each.pk for each in users]).update(asked_at=None)  # It may offer new models.
        fields: dict[str, object] = {"cwd": str(Path.home()), "env": {MARK: harness.pk}, "time_limit": TIME_LIMIT}
        fields |= {"label": _("Update %(name)s") % {"name": harness}, "arguments": in_a_shell(command, [])}
        return start_process(Process.Kind.UPDATE, command, None, **fields)


def _runner_of(harness: Harness) -> str:
    return name if (name := os.path.basename(harness.command)) in RUNNERS else ""
