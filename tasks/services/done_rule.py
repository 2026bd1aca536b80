"""The one rule for closing a task. `write_fields` applies it, so every way to Done follows it."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Refused
from tasks.models import Check, Status, Task

NAMED = 5


class ChecksUnmet(Refused):
    """A refusal to set Done while checks are unmet. A person may repeat the request with `force`."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self.checks = checks
        ids = list(dict.fromkeys(check.task_id for check in checks))
        if len(ids) == 1:
            sentence = _("Task %(id)s has checks that are not met: %(checks)s.")
        else:
            sentence = _("Tasks %(id)s have checks that are not met: %(checks)s.")
        texts = list(dict.fromkeys(check.text for check in checks))
        super().__init__(sentence % {"id": _some([str(pk) for pk in ids], ", "), "checks": _some(texts, "; ")})


def expire_stale_passes(task_ids: Iterable[int]) -> None:
    """Expire the passes that no longer hold. It runs git, so call it before the transaction that closes the tasks."""
    if not provenance.current().is_agent:
        for task in Task.objects.in_flight().filter(pk__in=task_ids, check_count__gt=0):
            signals.task_approving.send(Task, task=task)


def require_may_close(task: Task, resolution: str, force: bool) -> None:
    """Refuse an agent a task that has checks, and refuse a person Done with one unmet, unless `force`."""
    who = provenance.current()
    if who.task_id == task.pk:
        raise Forbidden(_("An agent cannot close its own task; set the status to in_review instead."))
    if who.is_agent and task.checks.exists():
        raise Forbidden(_("Only a person can close a task that has checks; set the status to in_review instead."))
    if resolution == Status.DONE and not force and (unmet := unmet_checks(task)):
        raise ChecksUnmet(unmet)


def require_open(task: Task) -> None:
    if task.resolution:
        raise Refused(_("Task %(id)s is closed; reopen it first.") % {"id": task.pk})


def unmet_checks(task: Task) -> list[Check]:
    return list(task.checks.filter(met_at=None))


def _some(names: list[str], between: str) -> str:
    return between.join(names[:NAMED] + ["…"] * (len(names) > NAMED))
