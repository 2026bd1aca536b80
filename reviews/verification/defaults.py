"""Keeps a repository's default checks on every open task that has that repository."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import Exists, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.runs.sessions.models import Session
from agents.worktrees.models import Worktree
from reviews.options import METHODS
from reviews.verification.models import DefaultCheck, Rules
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Invalid, validate
from tasks.lib.provenance import Actor
from tasks.models import Check, Event, Repository, Task
from tasks.models.task import is_in_flight
from tasks.parsing.choices import one_of
from tasks.services.checks import set_options, store_outcome, text_for
from tasks.services.repositories import open_tasks_of
from tasks.services.status import BATCH, recount
from tasks.services.timeline import record

MAX_DEFAULTS = 20


class RuleFields(TypedDict, total=False):
    checks: str
    method: str
    finish: str
    width: int
    ci_fixes: int
    auto_merge: bool


@transaction.atomic
def save_rules(repository: Repository, options: Iterable[DefaultCheck] = (), **fields: Unpack[RuleFields]) -> Rules:
    """Change a repository's default checks, or how its work finishes. `options` has commands' paths and retries."""
    provenance.require_person(_("Only a person can change a repository’s checks."))
    rules = Rules.of(repository)
    rules.checks = fields.get("checks", rules.checks).replace("\r\n", "\n").strip()
    rules.method = (method := fields.get("method", rules.method)) and one_of(list(METHODS), method, _("Method"))
    rules.width, rules.ci_fixes = fields.get("width", rules.width) or 0, fields.get("ci_fixes", rules.ci_fixes)
    rules.auto_merge = fields.get("auto_merge", rules.auto_merge)
    if (finish := fields.get("finish")) is not None:
        repository.finish = finish and one_of(Repository.Finish.values, finish, _("Finish"))
        repository.save(update_fields=["finish"])
        rules.repository = repository
    if len(rules.commands) > MAX_DEFAULTS:
        raise Invalid(_("A repository has at most 20 default checks; put the rest in a script."))
    chosen = rules.options | {each.command.strip(): _valid_options(each) for each in options}
    rules.options = {command: chosen[command] for command in rules.commands if any(chosen.get(command, {}).values())}
    validate(rules)
    rules.save()
    record("rules_saved", _("Changed the checks or the landing of %(name)s") % {"name": repository}, id=repository.pk)
    apply_defaults({*open_tasks_of(repository), *repository.worktrees.active().values_list("task", flat=True)})
    return rules


@transaction.atomic
def apply_defaults(task_ids: Iterable[int]) -> None:
    """Give tasks their default checks. A task that gains one leaves review, as with any new check."""
    gained = follow_defaults(task_ids)
    for start in range(0, len(gained), BATCH):
        Task.objects.filter(pk__in=gained[start : start + BATCH]).exclude(submitted_at=None).update(submitted_at=None)


def follow_defaults(task_ids: Iterable[int]) -> list[int]:
    """Give open tasks the default checks of their repositories, and no others. Return the ids of those that gained one.

    One that a person has removed from a task stays removed. The caller holds a transaction.
    """
    ids = sorted(task_ids)
    rules = Rules.objects.filter(repository__removed_at=None).exclude(checks="")
    defaults = {each.repository_id: each.default_checks for each in rules} if ids else {}
    return [pk for start in range(0, len(ids), BATCH) for pk in _follow(ids[start : start + BATCH], defaults)]


def untouched_checks(task: Task) -> QuerySet[Check]:
    """Return the defaults of those repositories in which a task that works elsewhere has never had a worktree."""
    worktrees = Worktree.objects.filter(task=task)
    # With only a group, its agents work in a folder of their own.
    sessions = Session.objects.filter(task=task, worktree=None, task__repository_links=None)
    defaults = task.checks.filter(Exists(worktrees) | Exists(sessions), is_default=True).exclude(command="")
    touched = Q(repository__in=worktrees.values("repository")) | Q(repository__path__in=sessions.values("checkout"))
    return defaults.exclude(touched)


def skip_untouched(task: Task) -> list[int]:
    """Mark the untouched checks as not needed, and return their ids."""
    checks = list(untouched_checks(task).select_related("repository"))
    for check in [each for each in checks if not each.met]:
        evidence = _("Not run: the task has no work in %(name)s.") % {"name": check.repository}
        store_outcome(check, True, evidence, Check.How.SKIPPED)
    return [each.pk for each in checks]


def _follow(ids: list[int], defaults: dict[int, list[DefaultCheck]]) -> list[int]:
    """Add and remove the default checks of one batch of tasks, with a fixed number of queries."""
    places = _repositories_of(ids) if defaults else []
    wanted = {(pk, place, each.command): each for pk, place in places for each in defaults.get(place, [])}
    # An undo brings one back without its mark, so those that the app made are looked at too.
    ours = Q(is_default=True) | Q(actor=Actor.SYSTEM, removed_at=None, repository__isnull=False)
    has: set[tuple[int, int | None, str]] = set()
    outdated, adopted = list[Check](), list[int]()
    for check in Check.with_removed.filter(ours, is_in_flight("task"), task__in=ids):
        default = wanted.get((check.task_id, check.repository_id or 0, check.command))
        if not check.command:  # An import holds its command until a person accepts that.
            has.add((check.task_id, check.repository_id, check.text))
        elif default and (check.removed_at or (check.paths, check.retries) == (default.paths, default.retries)):
            has.add((check.task_id, check.repository_id, check.command))
            adopted += [] if check.is_default else [check.pk]
        elif check.is_default:
            if not check.removed_at and check.repository_id in defaults and not default:
                _require_still_linked(check, places)
            outdated.append(check)
    texts = {each.command: text_for(each.command) for some in defaults.values() for each in some} if wanted else {}
    with provenance.acting(provenance.Provenance()):
        new = [
            Check(task_id=pk, repository_id=place, text=texts[command], is_default=True, **asdict(each))
            for (pk, place, command), each in wanted.items()
            if not has & {(pk, place, command), (pk, place, texts[command])}
        ]
        _store(new, outdated, adopted)
    return sorted({each.task_id for each in new})


def _repositories_of(ids: list[int]) -> list[tuple[int, int]]:
    """Pair each open task with the repositories that it has by a link, through its group or by a worktree."""
    tasks = Task.objects.in_flight().filter(pk__in=ids).order_by()
    linked = tasks.values_list("pk", "repository_links__repository")
    grouped = tasks.values_list("pk", "group__repositories")
    worked_in = tasks.filter(worktrees__removed_at=None).values_list("pk", "worktrees__repository")
    return sorted((pk, place) for pk, place in linked.union(grouped, worked_in) if place)


def _require_still_linked(check: Check, places: list[tuple[int, int]]) -> None:
    if provenance.current().is_agent and (check.task_id, check.repository_id) not in places:
        raise Forbidden(_("Only a person can take away a repository whose default checks the task has."))


def _store(new: list[Check], outdated: list[Check], adopted: list[int]) -> None:
    """Write the changed checks and their events. `updated_at` stays, so a new default does not reorder every list."""
    if adopted:
        Check.objects.filter(pk__in=adopted).update(is_default=True)
    if outdated:
        gone = Check.with_removed.filter(pk__in=[each.pk for each in outdated])
        gone.update(is_default=False, removed_at=Coalesce("removed_at", Value(timezone.now())))
    Check.objects.bulk_create(new)
    events = [
        Event(task_id=each.task_id, type=type, message=message % {"text": each.text}, data={"check_id": each.pk})
        for type, message, checks in (
            ("check_removed", _("Removed the check “%(text)s”"), [each for each in outdated if not each.removed_at]),
            ("check_added", _("Added the check “%(text)s”"), new),
        )
        for each in checks
    ]
    Event.objects.bulk_create(events)
    recount(sorted({each.task_id for each in [*new, *outdated]}))


def _valid_options(default: DefaultCheck) -> dict[str, object]:
    set_options(check := Check(command=default.command), default.paths, default.retries)
    validate(check, exclude=["task", "text"])
    return {"paths": check.paths, "retries": check.retries}
