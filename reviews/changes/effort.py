"""Reads from the records what went into a change: the agent's runs, and a person's interventions."""

from collections import Counter
from datetime import datetime

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.usage.totals import total
from agents.worktrees.commits import tree_of
from agents.worktrees.models import Checkpoint
from reviews.changes.models import Change, Intervention
from reviews.diffs.work import Work
from reviews.landing.models import LandingPart
from reviews.verification.models import Step
from tasks.lib.git import ask_git, resolve_commit
from tasks.lib.git_store import seeing_store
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
    """Store the change's agent and cost, and return a person's interventions since the task's previous change."""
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
        change.cost = None if usage.runs_without_cost or usage.runs_with_estimate else usage.cost
        change.save()
    events = change.task.events.filter(period, type__in=TOUCHES).values_list("type", "message", "created_at")
    refusals = change.task.gates.filter(period, state=Gate.State.REJECTED).values_list("title", "created_at")
    return [
        *((TOUCHES[type], message, at) for type, message, at in events[:500]),
        *((Kind.CORRECTION, _("Rejected: %(title)s") % {"title": title}, at) for title, at in refusals[:500]),
    ]


def was_edited_outside(part: LandingPart, merge: str = "") -> bool:
    """Return whether files of landed or pushed work changed while no agent, check, setup or workflow wrote to them.

    It looks from the worktree's previous finished work up to this part. `merge` is the pull request's merge commit.
    """
    if not part.checkpoint:
        return False
    worktree, previous = part.worktree, _previous_part(part)
    period = Q(created_at__lte=part.landing.created_at)
    period &= Q(created_at__gt=previous.landing.created_at) if previous else Q()
    turns = list(
        Run.objects.filter(period, before__worktree=worktree, after__isnull=False)
        .order_by("started_at")
        .values_list("before__commit", "after__commit", "started_at")
    )
    written_at = [
        *worktree.processes.filter(period, kind=Process.Kind.STEP).values_list("created_at", flat=True),
        *worktree.checkpoints.filter(period, reason=Checkpoint.Reason.BEFORE_JOIN).values_list("created_at", flat=True),
    ]
    if not turns:
        return not written_at
    left_running = worktree.task.events.filter(period, type="background_changed", data__count__gt=0)
    written_at += left_running.values_list("created_at", flat=True)
    starts = [Work.saved_in(worktree, each) for each in (*(turn[0] for turn in turns), part.checkpoint.commit)]
    fork = _fork_point(starts[0], merge)
    base = Work(worktree, fork, tree_of(part.store, fork))
    if (previous and previous.is_landed) or worktree.processes.filter(period, kind=Process.Kind.SETUP).exists():
        first = starts[0]  # What a landing or a setup left there is not known.
    elif previous and previous.checkpoint and starts[0].tree != base.tree:  # It went on from its merged work.
        first = Work.saved_in(worktree, previous.checkpoint.commit)
    else:
        first = base
    ends = [first, *(Work.saved_in(worktree, turn[1]) for turn in turns)]
    by_checks = dict(
        Step.objects.filter(process__worktree=worktree).exclude(tree_after="").values_list("tree", "tree_after")
    )
    excused = {sum(bool(turn[2] and turn[2] <= moment) for turn in turns) for moment in written_at}
    return any(
        gap not in excused and not _leads_to(end.tree, start.tree, by_checks) and not _is_from_base(end, start, merge)
        for gap, (end, start) in enumerate(zip(ends, starts, strict=True))
    )


def _previous_part(part: LandingPart) -> LandingPart | None:
    """Return the worktree's last landing that still stands, or its last push to an earlier merged pull request."""
    landed = Q(is_landed=True, landing__status="succeeded", landing__kind="land")
    pushed = Q(pull_request__state="MERGED") & ~Q(pull_request=part.pull_request_id)
    earlier = part.worktree.landing_parts.filter(landed | pushed, landing__created_at__lt=part.landing.created_at)
    return earlier.exclude(landing__reversals__status="succeeded").select_related("landing").last()


def _is_from_base(earlier: Work, later: Work, merge: str) -> bool:
    """Return whether newer commits of the base are all that came in between two states of the work."""
    return earlier.merged_with(_fork_point(later, merge)) == (later.tree, [])


def _fork_point(work: Work, merge: str) -> str:
    """Return where the work left the base as that was before `merge`, which brought the work's own commits into it."""
    is_known = merge and not work.stack_base() and resolve_commit(work.store, f"{merge}^2")
    fork = is_known and ask_git(work.store, "merge-base", work.head, f"{merge}^1", env=seeing_store(work.store))
    return fork or work.fork_point()


def _leads_to(tree: str, wanted: str, steps: dict[str, str]) -> bool:
    for _step in range(len(steps)):
        tree = tree if tree == wanted else steps.get(tree, tree)
    return tree == wanted


def _since_the_last(change: Change) -> Q:
    ended = change.accepted_at or change.closed_at or change.updated_at
    others: QuerySet[Change] = change.task.changes.exclude(pk=change.pk).exclude(landing__reversals__status="succeeded")
    times = others.annotate(end=Coalesce("accepted_at", "closed_at")).filter(end__lt=ended).order_by("-end")
    # Pull requests in several repositories are one piece of work, whose touches count for each.
    earlier = times.filter(end__lt=change.created_at).values_list("end", flat=True).first()
    return Q(created_at__lte=ended) & (Q(created_at__gt=earlier) if earlier else Q())
