from itertools import count

from django.db import transaction
from django.utils.text import slugify
from django.utils.translation import gettext as _

from agents.acp.policy import CHOOSABLE_POLICIES, Policy
from agents.harnesses.models import Assignment, Harness
from agents.job_queue.lookups import all_runs
from agents.options import AUTO_APPROVE_PERMISSIONS, DEFAULT_HARNESS
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, find, validate
from tasks.models import Task
from tasks.parsing.choices import one_of
from tasks.services.timeline import record


def default_harness(harnesses: list[Harness] | None = None) -> Harness | None:
    """Return the harness marked as default, else the one that the environment names, else the first installed."""
    harnesses = list(Harness.objects.all()) if harnesses is None else harnesses
    named = DEFAULT_HARNESS.get().lower()
    return (
        next((each for each in harnesses if each.is_default), None)
        or next((each for each in harnesses if named in (each.pk.lower(), each.name.lower())), None)
        or next((each for each in harnesses if each.program), None)
        or next((each for each in harnesses if each.is_available), None)
    )


def task_harness(task: Task) -> Harness | None:
    """Return the harness that the task names, else the one that last worked on it."""
    return (
        Harness.objects.filter(assignment__task=task).first()
        or Harness.objects.filter(pk__in=task.runs.chats().last_sent_first().values("session__harness")[:1]).first()
    )


def choose_harness(harness_id: str | None, task: Task | None = None) -> Harness:
    """Return the harness for a new run. Refuse one that is not installed."""
    harness = find(Harness, harness_id) if harness_id else (task and task_harness(task)) or default_harness()
    if not harness:
        raise Refused(_("No coding agent is installed; Settings and “agentic harness list” say how to get one."))
    if not harness.is_available:
        raise Refused(harness.why_missing)
    return harness


def default_policy(harness: Harness) -> str:
    return harness.permissions or (Policy.AUTO if AUTO_APPROVE_PERMISSIONS.get() else Policy.EDITS)


def choose_policy(typed: str | None) -> str:
    """Check a typed permission policy. Blank leaves it to the harness."""
    return one_of(list(dict(CHOOSABLE_POLICIES)), typed, _("Permissions")) if typed else ""


def free_id(name: str) -> str:
    """Make an id for a new harness from its name, which may have no Latin letter or differ only in others."""
    taken = dict(Harness.objects.values_list("pk", "name"))
    if name.casefold() in map(str.casefold, taken.values()):
        raise Invalid(_("There is an agent named “%(name)s” already; pick another name.") % {"name": name})
    stem = slugify(name)[:45] or "custom"
    ids = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(each for each in ids if each not in taken)


@transaction.atomic
def save_harness(harness: Harness, **fields: object) -> Harness:
    provenance.require_person(_("Only a person can change a harness."))
    if any(fields[name] != getattr(harness, name) for name in ("command", "args", "env") if name in fields):
        harness.offers, harness.asked_at, harness.held_until = {}, None, None
    for name, value in fields.items():
        setattr(harness, name, value)
    if harness.default_model_source and "#" not in harness.default_model_source:
        raise Invalid(_("Write where the default model is as PATH#KEY, such as ~/.agent/config.json#model."))
    harness.name = harness.name or harness.pk
    validate(harness)
    if harness.is_default:
        Harness.objects.exclude(pk=harness.pk).update(is_default=False)
    harness.save()
    record("harness_saved", _("Saved the harness %(name)s") % {"name": harness}, id=harness.pk, fields=list(fields))
    return harness


@transaction.atomic
def delete_harness(harness: Harness) -> None:
    if all_runs().active().filter(session__harness=harness).exists():
        raise Refused(_("%(name)s has runs under way; stop them first.") % {"name": harness})
    record("harness_deleted", _("Deleted the harness %(name)s") % {"name": harness}, id=harness.pk)
    harness.delete()


@transaction.atomic
def assign_harness(task: Task, harness_id: str | None) -> None:
    provenance.require_person(_("Only a person can choose a task’s agent."))
    harness = find(Harness, harness_id) if harness_id else None
    assignment = Assignment.objects.filter(task=task).first() or Assignment(task=task)
    if assignment.harness != harness:
        changes = {"harness_id": {"from": assignment.harness_id, "to": harness_id or None}}
        assignment.harness = harness
        assignment.save()
        message = _("Set the agent to %(name)s") % {"name": harness or _("the default")}
        record("updated", message, task.pk, changes=changes)
    task.refresh_from_db()
