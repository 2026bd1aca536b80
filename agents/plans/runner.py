"""Going through a plan's commands: as a rehearsal, unless a person allows them to be executed."""

import os

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.options import STEP_TIMEOUT
from agents.plans.denylist import denial_of
from agents.plans.models import Plan, PlanRun
from agents.plans.services import copy_of
from agents.plans.steps import PlanStep, in_order
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.signals import process_ended
from items.research.reports import write_artifacts
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.markdown_source import as_text, fenced
from tasks.services.timeline import record

WAITING, REHEARSED, BLOCKED, SKIPPED = "waiting", "rehearsed", "blocked", "skipped"
OUTPUT_KEPT = 20_000


def run_plan(plan: Plan, allow_run: bool = False, cwd: str = "") -> PlanRun:
    """Go through the plan's commands in order, in a fresh copy of the repository unless `cwd` names a folder."""
    provenance.require_person(_("Only a person can run a plan."))
    if not plan.steps:
        raise Refused(_("Plan %(id)s is %(status)s, so that cannot be done.") % {"id": plan.pk, "status": plan.status})
    if cwd and not (os.path.isabs(cwd) and os.path.isdir(cwd)):
        raise Invalid(_("There is no folder %(path)s; give the full path of one.") % {"path": cwd})
    records = [
        _planned(step, command, allow_run) for step in in_order(plan.steps) for command in step["commands"] or [""]
    ]
    if not cwd and any(each["status"] == WAITING for each in records):
        cwd = copy_of(plan.repository)
    with transaction.atomic():
        plan_run = PlanRun.objects.create(plan=plan, allow_run=allow_run, cwd=cwd, records=records)
        _go_on(plan_run)
    return plan_run


@receiver(process_ended)
def note_end(process: Process, **kwargs: object) -> None:
    """Store a command's result and start the next. A check may well fail, so only a stop or a crash ends the run."""
    if process.kind != Process.Kind.PLAN or not (plan_run := PlanRun.objects.filter(process=process).first()):
        return
    is_cut_off = process.crashes or process.status == Process.Status.CANCELLED
    for each in plan_run.records:
        if each["process_id"] == process.pk:
            status = "interrupted" if is_cut_off else "failed" if process.error else "passed"
            each |= {
                "status": status,
                "exit_code": process.exit_code,
                "output": process.log[-OUTPUT_KEPT:],
                "note": process.error,
            }
        elif is_cut_off and each["status"] == WAITING:
            each |= {"status": SKIPPED, "note": _("The command before it was cut off.")}
    _go_on(plan_run)


def _planned(step: PlanStep, command: str, allow_run: bool) -> dict[str, object]:
    note = denial_of(command) if command else _("It has no command.")
    status = (BLOCKED if command else SKIPPED) if note else WAITING if allow_run else REHEARSED
    return {
        "step": step["title"],
        "command": command,
        "status": status,
        "note": note,
        "exit_code": None,
        "output": "",
        "process_id": None,
    }


def _go_on(plan_run: PlanRun) -> None:
    if following := next((each for each in plan_run.records if each["status"] == WAITING), None):
        limits = {"cwd": plan_run.cwd, "time_limit": STEP_TIMEOUT.get()}
        plan_run.process = start_process(Process.Kind.PLAN, following["command"], None, **limits)
        following |= {"status": "running", "process_id": plan_run.process.pk}
        message = _("Running a command of the plan: %(goal)s")
    else:
        plan_run.process, plan_run.ended_at = None, timezone.now()
        _write_files(plan_run)
        message = _("Ran the plan: %(goal)s") if plan_run.allow_run else _("Rehearsed the plan: %(goal)s")
    plan_run.save()
    record("plan_run", message % {"goal": plan_run.plan}, plan_id=plan_run.plan_id, plan_run_id=plan_run.pk)


def _write_files(plan_run: PlanRun) -> None:
    how = (
        _("Executed in %(path)s.") % {"path": as_text(plan_run.cwd)}
        if plan_run.allow_run and plan_run.cwd
        else _("Nothing was executed.")
    )
    parts = [f"# {as_text(plan_run.plan.goal)}", how]
    for each in plan_run.records:
        parts += [f"## {as_text(each['step'])}: {each['status']}", as_text(each["note"])]
        parts += [fenced(f"$ {each['command']}\n{each['output']}")] if each["command"] else []
    facts = {
        "plan_id": plan_run.plan_id,
        "goal": plan_run.plan.goal,
        "allow_run": plan_run.allow_run,
        "cwd": plan_run.cwd,
    }
    try:
        contents = {
            "run_log.md": "\n\n".join(filter(None, parts)),
            "run_trace.json": facts | {"records": plan_run.records},
        }
        plan_run.files = write_artifacts("run", contents)
    except Refused as cause:  # The records are still here.
        plan_run.error = str(cause)
