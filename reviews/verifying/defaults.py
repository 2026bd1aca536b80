"""A repository's default checks. Each becomes a check of every task that has a worktree there."""

from django.db import transaction
from django.utils.translation import gettext as _

from reviews.models import Rules
from reviews.options import METHODS
from tasks import provenance
from tasks.errors import Invalid, validate
from tasks.models import Check, Repository, Task
from tasks.services.checks import add_check, remove_check
from tasks.services.timeline import record
from tasks.typed.choices import one_of

MAX_DEFAULTS = 20


@transaction.atomic
def save_rules(repository: Repository, checks: str | None = None, method: str | None = None) -> Rules:
    provenance.require_person(_("Only a person can change a repository’s checks."))
    rules = Rules.of(repository)
    rules.checks = rules.checks if checks is None else checks.replace("\r\n", "\n").strip()
    rules.method = rules.method if method is None else method and one_of(list(METHODS), method, _("Method"))
    if len(rules.commands) > MAX_DEFAULTS:
        raise Invalid(_("A repository has at most 20 default checks; put the rest in a script."))
    validate(rules)
    rules.save()
    record("rules_saved", _("Changed the checks or the landing of %(name)s") % {"name": repository}, id=repository.pk)
    for task in Task.objects.in_flight().filter(pk__in=repository.worktrees.active().values("task")):
        apply_defaults(task, repository)
    return rules


@transaction.atomic
def apply_defaults(task: Task, repository: Repository) -> None:
    """One that a person has removed from the task stays removed."""
    commands = Rules.of(repository).commands
    theirs = Check.with_removed.filter(task=task, is_default=True, repository=repository)
    with provenance.acting(provenance.Provenance()):
        for check in [each for each in theirs if each.command not in commands]:
            if not check.removed_at:
                remove_check(check)
            theirs.filter(pk=check.pk).update(is_default=False)
        has = {*theirs.values_list("command", flat=True)}
        for command in [each for each in commands if each not in has]:
            add_check(task, command=command, repository_id=repository.pk, is_default=True)
