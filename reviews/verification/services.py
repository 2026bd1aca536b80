"""Queues the run of a task's check commands."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.acp.policy import Policy
from agents.job_queue import dispatcher
from agents.runs.models import Run
from agents.worktrees.models import Worktree
from agents.worktrees.services import require_usable
from reviews.diffs.work import require_worktrees
from reviews.verification.defaults import apply_defaults, skip_untouched, untouched_checks
from reviews.verification.models import Verification
from tasks.lib import provenance
from tasks.lib.errors import Forbidden, Refused
from tasks.models import Check, Gate, Task
from tasks.services import gates
from tasks.services.done_rule import require_open
from tasks.services.timeline import record


@transaction.atomic
def verify(task: Task, side: Worktree | None = None) -> Verification:
    """Queue a verification, or return the one that is under way. An agent's request follows its policy."""
    must_ask = _must_ask(task)
    side = side or task.worktrees.filter(is_side=True, sessions__runs=provenance.current().run_id or 0).first()
    if under_way := task.verifications.active().filter(worktree=side).first():
        if under_way.gate and under_way.gate.state == Gate.State.OPEN and not provenance.current().is_agent:
            gates.answer_gate(under_way.gate, approve=True)
        return under_way
    require_open(task)
    if not (planned := plan(task, require_worktrees(task))):
        raise Refused(_("There is nothing to run: give a check a command, or prepare its repository."))
    verification = Verification(task=task, worktree=side)
    if must_ask:
        commands = "\n".join(check.command for check, _worktree in planned)
        verification.gate = gates.open_gate(
            Gate.Kind.VERIFY, _("Run the task’s checks"), task.pk, {"command": commands}
        )
    verification.save()
    record("verification_queued", _("Asked for the checks to be run"), task.pk, verification_id=verification.pk)
    dispatcher.dispatch()
    return verification


def plan(task: Task, worktrees: list[Worktree]) -> list[tuple[Check, Worktree]]:
    """Bring a task's default checks up to date, and return its `planned_checks`."""
    for worktree in worktrees:
        require_usable(worktree)
        if worktree.repository.preparations.active().exists():
            raise Refused(
                _("%(name)s is being prepared, so its checks are not known yet; wait for that.")
                % {"name": worktree.repository}
            )
    apply_defaults([task.pk])
    skip_untouched(task)
    return planned_checks(task, worktrees)


def planned_checks(task: Task, worktrees: list[Worktree]) -> list[tuple[Check, Worktree]]:
    """Pair each check that has a command with the worktree in which it runs."""
    by_repository: dict[int | None, Worktree] = {None: worktrees[0]} | {each.repository_id: each for each in worktrees}
    checks = list(task.checks.exclude(command="").exclude(pk__in=untouched_checks(task)).select_related("repository"))
    if lost := next((each for each in checks if each.repository_id not in by_repository), None):
        facts = {"check": lost, "name": lost.repository}
        raise Refused(
            _("“%(check)s” runs in %(name)s, where the task has no worktree; create one, or remove it.") % facts
        )
    return [(check, by_repository[check.repository_id]) for check in checks]


def _must_ask(task: Task) -> bool:
    """Return whether the caller's request needs a person's yes, since the commands run code that an agent wrote."""
    if not (who := provenance.current()).is_agent:
        return False
    policy = Run.objects.filter(pk=who.run_id or 0).values_list("permissions", flat=True).first()
    if policy == Policy.READ or ((who.run_id or who.task_id) and who.task_id != task.pk):
        raise Forbidden(_("An agent can ask for the checks of its own task only, and not from a read-only run."))
    return policy != Policy.AUTO
