"""A repository's default checks. Each becomes a check of every task that has a worktree there."""

from collections.abc import Iterable

from django.db import transaction
from django.utils.translation import gettext as _

from reviews.models import DefaultCheck, Rules
from reviews.options import METHODS
from tasks import provenance
from tasks.errors import Invalid, validate
from tasks.models import Check, Repository, Task
from tasks.services.checks import add_check, remove_check, set_options
from tasks.services.timeline import record
from tasks.typed.choices import one_of

MAX_DEFAULTS = 20


@transaction.atomic
def save_rules(
    repository: Repository, checks: str | None = None, method: str | None = None, options: Iterable[DefaultCheck] = ()
) -> Rules:
    """Change what is given. `options` sets the paths and retries of some commands; the others keep theirs."""
    provenance.require_person(_("Only a person can change a repository’s checks."))
    rules = Rules.of(repository)
    rules.checks = rules.checks if checks is None else checks.replace("\r\n", "\n").strip()
    rules.method = rules.method if method is None else method and one_of(list(METHODS), method, _("Method"))
    if len(rules.commands) > MAX_DEFAULTS:
        raise Invalid(_("A repository has at most 20 default checks; put the rest in a script."))
    chosen = rules.options | {each.command.strip(): _valid_options(each) for each in options}
    rules.options = {command: chosen[command] for command in rules.commands if any(chosen.get(command, {}).values())}
    validate(rules)
    rules.save()
    record("rules_saved", _("Changed the checks or the landing of %(name)s") % {"name": repository}, id=repository.pk)
    for task in Task.objects.in_flight().filter(pk__in=repository.worktrees.active().values("task")):
        apply_defaults(task, repository)
    return rules


@transaction.atomic
def apply_defaults(task: Task, repository: Repository) -> None:
    """One that a person has removed from the task stays removed."""
    defaults = {each.command: each for each in Rules.of(repository).default_checks}
    theirs = Check.with_removed.filter(task=task, is_default=True, repository=repository)
    with provenance.acting(provenance.Provenance()):
        for check in theirs:
            default = defaults.get(check.command)
            is_outdated = (
                default and not check.removed_at and (check.paths, check.retries) != (default.paths, default.retries)
            )
            if not default or is_outdated:
                if not check.removed_at:
                    remove_check(check)
                theirs.filter(pk=check.pk).update(is_default=False)
        has = {*theirs.values_list("command", flat=True)}
        for each in [each for each in defaults.values() if each.command not in has]:
            add_check(
                task,
                command=each.command,
                repository_id=repository.pk,
                is_default=True,
                paths=each.paths,
                retries=each.retries,
            )


def _valid_options(default: DefaultCheck) -> dict[str, object]:
    set_options(check := Check(command=default.command), default.paths, default.retries)
    validate(check, exclude=["task", "text"])
    return {"paths": check.paths, "retries": check.retries}
