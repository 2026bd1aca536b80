"""Proposing, editing and accepting a plan."""

import shutil
import time
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from uuid import uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.acp.payloads import text_at
from agents.harnesses.services import choose_harness, default_harness
from agents.job_queue.services import stop_job
from agents.options import TRASH_DAYS, WORKTREE_ROOT
from agents.plans.denylist import denial_of
from agents.plans.files import require_file_unedited, write_files
from agents.plans.models import Plan
from agents.plans.question import plan_question
from agents.plans.steps import LISTS, TEXTS, PlanStep, clean_steps, in_order, outline
from agents.runs.models import Run
from agents.runs.services import ask_read_only
from agents.workflows import moves
from agents.workflows.models import Enrollment, Visit
from agents.workflows.services import enroll
from agents.workflows.wake_ups import wake_task
from items.models import Item
from items.services.items import find_item
from items.services.links import associate
from tasks.lib import provenance
from tasks.lib.background import enqueue
from tasks.lib.errors import Invalid, Outdated, Refused, find, validate
from tasks.lib.git import git
from tasks.lib.json_types import JsonObject
from tasks.models import Event, Repository, Status, Task
from tasks.parsing.choices import one_of
from tasks.services.creation import create_task
from tasks.services.repositories import require_in_place
from tasks.services.status import one_change
from tasks.services.tasks import update_task
from tasks.services.timeline import record

COPIES = ".plans"
MOST_ITEMS = 20


def propose(
    goal: str,
    mode: str = "",
    repository_id: int | None = None,
    harness_id: str | None = None,
    no_agent: bool = False,
    item_ids: Sequence[int] = (),
) -> Plan:
    """Ask an agent for a plan. With none installed, or with `no_agent`, make a plain outline."""
    provenance.require_person(_("Only a person can ask for a plan."))
    if not goal.strip():
        raise Invalid(_("Say what the goal is."))
    plan = Plan(goal=goal.strip(), mode=one_of(Plan.Mode.values, mode or Plan.Mode.PARALLEL, _("Mode")))
    plan.repository = find(Repository, repository_id) if repository_id else None
    validate(plan)
    if len(item_ids) > MOST_ITEMS:
        raise Invalid(_("A plan takes up to %(count)s items.") % {"count": MOST_ITEMS})
    items = [find_item(pk) for pk in dict.fromkeys(item_ids)]
    if not no_agent and (harness_id or default_harness()):
        return ask_agent(plan, harness_id, items)
    plan.summary = _("This is a plain four-phase outline. No agent has read the repository.")
    if plan.mode != Plan.Mode.PARALLEL:
        plan.summary += " " + _("The mode “%(mode)s” needs an agent.") % {"mode": plan.mode}
    plan.mode, plan.steps = Plan.Mode.PARALLEL, outline(plan.goal)
    with transaction.atomic():
        _save(plan, "plan_proposed", _("Outlined a plan: %(goal)s"))
        plan.items.set(items)
    write_files(plan)
    return plan


def ask_agent(plan: Plan, harness_id: str | None = None, items: Sequence[Item] = ()) -> Plan:
    """Queue the planner's run. It reads a copy, so that not even an agent that never asks can change the checkout."""
    if plan.pk and plan.status != "failed":
        raise Refused(_("Only a plan that failed can be asked for again."))
    harness = choose_harness(harness_id or (plan.run.session.harness_id if plan.run else None))
    items = list(plan.items.all()) if plan.pk else items
    run, folder = Run(kind=Run.Kind.PLAN, prompt=plan_question(plan, items)), copy_of(plan.repository)
    ask_read_only(
        run, harness.pk, "run_queued", _("Asked %(name)s for a plan"), folder, also=lambda: _attach(plan, run, items)
    )
    return plan


def copy_of(repository: Repository | None) -> str:
    """Clone what is committed, leaving no trace in the repository. With no repository, make an empty folder."""
    folder = WORKTREE_ROOT.get() / COPIES / uuid4().hex[:12]
    folder.mkdir(parents=True)
    if repository:
        require_in_place(repository)
        git(folder, "clone", "--quiet", "--shared", "--", repository.path, ".")
        git(folder, "remote", "remove", "origin")
    return str(folder)


def remove_old_copies() -> None:
    """Delete the plans' working folders that are old and not in use."""
    for folder in (WORKTREE_ROOT.get() / COPIES).glob("*"):
        is_in_use = Run.objects.active().filter(session__cwd=str(folder)).exists()
        if not is_in_use and time.time() - folder.stat().st_mtime > TRASH_DAYS.get() * 24 * 3600:
            shutil.rmtree(folder, ignore_errors=True)


def keep_answer(run: Run, answer: JsonObject) -> None:
    """Store the agent's plan, in the transaction that ends its run. Keys that we did not ask for are dropped."""
    plan = Plan.objects.filter(run__session=run.session_id, steps=[], discarded_at=None).first()
    if not plan:
        raise Refused(_("Its plan no longer waits for an answer."))
    tasks = answer["tasks"]
    if isinstance(tasks, list):
        tasks = [{key: each.get(key) for key in (*TEXTS, *LISTS)} if isinstance(each, dict) else each for each in tasks]
    plan.run, plan.summary, plan.steps = run, text_at(answer, "summary")[:5000], clean_steps(tasks)
    if plan.mode == Plan.Mode.PROTOTYPE:
        plan.steps = [step | {"after": []} for step in plan.steps]
    _save(plan, "plan_proposed", _("Proposed a plan: %(goal)s"))
    enqueue(finish_answer, plan.pk)


def finish_answer(plan_id: int) -> None:
    plan = Plan.objects.get(pk=plan_id)
    write_files(plan)
    if plan.run and (folder := Path(plan.run.session.cwd)).parent.name == COPIES:
        shutil.rmtree(folder, ignore_errors=True)


def edit_plan(plan: Plan, steps: Sequence[Mapping[str, object]]) -> Plan:
    with transaction.atomic():
        _require_proposed(plan)
        if (cleaned := clean_steps(list(steps))) != plan.steps:
            earlier, plan.steps = plan.steps, cleaned
            _save(plan, "plan_edited", _("Edited the plan: %(goal)s"), earlier=earlier)
        Plan.objects.filter(pk=plan.pk).update(files=[])  # Also with no change, since the old file may differ in form.
    write_files(plan)
    return plan


def take_out(plan: Plan, step: PlanStep) -> Plan:
    """Take a task out of a proposed plan. What waited on it then waits on what it waited on."""
    return edit_plan(plan, [{**each, "after": _after_without(each, step)} for each in plan.steps if each is not step])


def put_back(plan: Plan, key: str) -> Plan:
    """Undo the last `take_out` of that task. Edits to the other tasks since then stay."""
    edits = Event.objects.filter(type="plan_edited", data__plan_id=plan.pk).values_list("data", flat=True)
    versions = ({each["key"]: each for each in data["earlier"]} for data in edits[:100])
    earlier = next((each for each in versions if key in each), None)
    present = {each["key"]: each for each in plan.steps}
    if not earlier or key in present:
        raise Outdated(_("The plan has changed since, so that task cannot be put back."))
    steps = [
        {**step, "after": old["after"]}
        if (old := earlier.get(name)) and set(step["after"]) == set(_after_without(old, earlier[key]))
        else step
        for name, step in present.items()
    ]
    back = earlier[key] | {"after": [each for each in earlier[key]["after"] if each in present]}
    steps.insert(list(earlier).index(key), back)
    return edit_plan(plan, steps)


def _after_without(step: PlanStep, gone: PlanStep) -> list[str]:
    """Return what the step waits on, with `gone` replaced by what that waited on."""
    return [key for each in step["after"] for key in (gone["after"] if each == gone["key"] else [each])]


def accept_plan(plan: Plan, workflow: str = "") -> Plan:
    """Create the plan's tasks and links, which approves their commands. With `workflow`, enroll each in that."""
    require_file_unedited(plan)
    with one_change():
        _require_proposed(plan)
        for step in plan.steps:
            if denial := next(filter(None, map(denial_of, step["commands"])), ""):
                raise Invalid(
                    _("%(denial)s Change the commands of “%(title)s”.") % {"denial": denial, "title": step["title"]}
                )
        made: dict[str, Task] = {}
        for step in in_order(plan.steps):
            made[step["key"]] = create_task(
                step["title"],
                description=step["description"],
                tags=[plan.tag],
                repository_ids=[plan.repository_id] if plan.repository_id else [],
                checks=[
                    *({"text": each} for each in step["criteria"]),
                    *({"command": each} for each in step["commands"]),
                ],
                before_ids=[made[key].pk for key in step["after"]],
            )
        plan.steps = [step | {"task_id": made[step["key"]].pk} for step in plan.steps]
        plan.accepted_at = timezone.now()
        plan.tasks.set(made.values())
        _save(plan, "plan_accepted", _("Accepted the plan: %(goal)s"))
        for task, item in product(made.values(), plan.items.all()):
            associate(task, item)
        for task in made.values() if workflow else []:
            enroll(task, workflow)
    return plan


@transaction.atomic
def discard_plan(plan: Plan, undo: bool = False) -> Plan:
    provenance.require_person(_("Only a person can change or accept a plan."))
    plan.refresh_from_db()
    if plan.accepted_at:
        raise Refused(_("Plan %(id)s is accepted; delete or cancel its tasks.") % {"id": plan.pk})
    if plan.run and plan.run.is_active:
        stop_job(plan.run)
    plan.discarded_at = None if undo else timezone.now()
    return _save(
        plan, "plan_discarded", _("Brought back the plan: %(goal)s") if undo else _("Discarded the plan: %(goal)s")
    )


def pick(plan: Plan, task_id: int) -> Plan:
    """Pick one of the plan's prototypes. The others are cancelled, and keep their worktrees."""
    provenance.require_person(_("Only a person can pick a prototype."))
    with one_change():
        plan.refresh_from_db()
        if plan.mode != Plan.Mode.PROTOTYPE or not plan.tasks.filter(pk=task_id).exists():
            raise Invalid(_("Task %(task)s is no prototype of plan %(id)s.") % {"task": task_id, "id": plan.pk})
        if landed := plan.tasks.filter(resolution=Status.DONE).exclude(pk=task_id).first():
            raise Refused(_("Its prototype %(id)s is done already; revert or reopen that first.") % {"id": landed.pk})
        plan.picked = find(Task, task_id)
        if plan.picked.resolution == Status.CANCELLED:
            update_task(plan.picked, resolution="")
        for other in plan.tasks.filter(resolution="").exclude(pk=task_id):
            for enrollment in Enrollment.objects.active().filter(task=other):
                moves.stop(enrollment, _("You picked another prototype."))
            update_task(other, status=Status.CANCELLED)
        plan.save()
        for visit in Visit.objects.live().filter(enrollment__task=task_id, status=Visit.Status.PARKED):
            if visit.state.get("asks_to_land"):  # It looks again, and asks again if it has another reason.
                moves.unpark(visit, allowed_at=None, state=visit.state | {"asks_to_land": False})
                wake_task(task_id)
        record("prototype_picked", _("Picked this prototype"), task_id, plan_id=plan.pk)
    return plan


def _attach(plan: Plan, run: Run, items: Sequence[Item]) -> None:
    plan.run = run
    _save(plan, "plan_asked", _("Asked for a plan: %(goal)s"))
    plan.items.set(items)


def _require_proposed(plan: Plan) -> None:
    provenance.require_person(_("Only a person can change or accept a plan."))
    plan.refresh_from_db()
    if plan.status != "proposed":
        raise Refused(_("Plan %(id)s is %(status)s, so that cannot be done.") % {"id": plan.pk, "status": plan.status})


@transaction.atomic
def _save(plan: Plan, type: str, message: str, **data: object) -> Plan:
    plan.save()
    record(type, message % {"goal": plan}, plan_id=plan.pk, **data)
    return plan
