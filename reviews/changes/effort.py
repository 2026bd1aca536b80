"""What went into a change: the agent's runs, and a person's touches. It is read from the records, unasked."""

from collections import Counter
from datetime import datetime

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from agents.models import Run
from agents.usage.totals import total
from reviews.models import Change, Intervention, Leg, Step
from reviews.work import Work, tree_of
from tasks.models import Gate

Kind = Intervention.Kind
# The final approval is not among these.
TOUCHES = {
    "run_steered": Kind.CORRECTION,
    "review_sent": Kind.CORRECTION,
    "checkpoint_restored": Kind.CORRECTION,
    "file_edited": Kind.MANUAL_FIX,
    "file_discarded": Kind.MANUAL_FIX,
}
Touch = tuple[str, str, datetime]


def note_effort(change: Change) -> list[Touch]:
    """Stores its agent and cost, and returns the touches since the task's change before it."""
    period = _since_the_last(change)
    runs = change.task.runs.filter(period)
    turns = Counter(
        (name or "", used or asked)
        for name, used, asked in runs.chats()
        .filter(was_prompted=True)
        .values_list("session__harness__name", "model_used", "model")
    )
    if turns:
        (change.harness, change.model), usage = turns.most_common(1)[0][0], total(runs)
        change.cost = None if usage.runs_without_cost else usage.cost
        change.save()
    events = change.task.events.filter(period, type__in=TOUCHES).values_list("type", "message", "created_at")
    refusals = change.task.gates.filter(period, state=Gate.State.REJECTED).values_list("title", "created_at")
    return [
        *((TOUCHES[type], message, at) for type, message, at in events[:500]),
        *((Kind.CORRECTION, _("Rejected: %(title)s") % {"title": title}, at) for title, at in refusals[:500]),
    ]


def was_edited_outside(work: Work) -> bool:
    """Its files changed at some time when no agent, check or setup was at them, or no agent wrote it at all."""
    worktree = work.worktree
    landed = (
        Leg.objects.filter(worktree=worktree, is_landed=True, landing__status="succeeded")
        .select_related("landing")
        .last()
    )
    runs = Run.objects.filter(before__worktree=worktree, after__isnull=False).order_by("started_at")
    turns = list(
        (runs.filter(created_at__gt=landed.landing.created_at) if landed else runs).values_list(
            "before__commit", "after__commit"
        )
    )
    if not turns:
        return True
    states = [Work.saved_in(worktree, commit) for turn in turns for commit in turn]
    is_start_unknown = landed or worktree.processes.filter(kind="setup").exists()
    ends = [
        states[0].tree if is_start_unknown else tree_of(work.store, states[0].fork_point()),
        *(each.tree for each in states[1::2]),
    ]
    by_checks = dict(
        Step.objects.filter(process__worktree=worktree).exclude(tree_after="").values_list("tree", "tree_after")
    )
    return any(
        not _leads_to(end, start, by_checks)
        for end, start in zip(ends, [*(each.tree for each in states[::2]), work.tree], strict=True)
    )


def _leads_to(tree: str, wanted: str, steps: dict[str, str]) -> bool:
    for _step in range(len(steps)):
        tree = tree if tree == wanted else steps.get(tree, tree)
    return tree == wanted


def _since_the_last(change: Change) -> Q:
    ended = change.accepted_at or change.closed_at or change.updated_at
    others: QuerySet[Change] = change.task.changes.exclude(pk=change.pk)
    times = others.annotate(end=Coalesce("accepted_at", "closed_at")).filter(end__lt=ended).order_by("-end")
    # Pull requests in several repositories are one piece of work, whose touches count for each.
    earlier = times.filter(end__lt=change.created_at).values_list("end", flat=True).first()
    return Q(created_at__lte=ended) & (Q(created_at__gt=earlier) if earlier else Q())
