"""Keeps the right trials running: for queued landings at once, and for work that waits while the machine is idle."""

import contextlib
import math
import time
from collections.abc import Iterable
from datetime import timedelta
from itertools import takewhile

from django.db import transaction
from django.utils import timezone

from agents.confinement.policy import must_ask
from agents.job_queue import dispatcher
from agents.job_queue.services import stop_job
from agents.processes.models import Process
from reviews.landing.models import Landing, LandingPart
from reviews.landing.train.hand_back import hand_back
from reviews.landing.train.line import Line, Place
from reviews.landing.train.models import Trial
from reviews.landing.waiting import Waiting, expected_to_land
from reviews.options import CHECK_AHEAD
from reviews.verification.models import Rules, Verification
from tasks.lib.errors import Refused
from tasks.lib.locks import locked_if_free
from tasks.models import Repository

LOCK = "landing-train"
LOOK_SECONDS = 0.1
# Only this long after the last job, since a worker that shuts down waits for it.
LINGER_SECONDS = 0.5
# Work that a person is looking at now is not worth checking ahead.
WAITED = timedelta(seconds=30)


def drive(is_machine_idle: bool = False) -> None:
    """Plan each repository's trials again whenever its line changes, for as long as a job of a line runs."""
    lines: dict[Repository, Line] = {}
    with locked_if_free(LOCK) as is_ours:
        seen, until = None, math.inf
        while is_ours and time.monotonic() < until:
            if seen != (seen := _state()):
                waiting = expected_to_land() if CHECK_AHEAD.get() != "never" else []
                for repository in _repositories(waiting):
                    plan(lines.setdefault(repository, Line(repository)), waiting, _may_check_ahead(is_machine_idle))
                until = time.monotonic() + LINGER_SECONDS
            elif Landing.objects.running().exists() or Trial.objects.running().exists():
                until = time.monotonic() + LINGER_SECONDS
            time.sleep(LOOK_SECONDS)


def is_in_the_way() -> bool:
    """Return whether checking ahead now would take time from checks that somebody waits for."""
    return Verification.objects.active().exists() or Landing.objects.active().exists()


def is_due(waiting: Waiting) -> bool:
    is_approved = waiting.visit and waiting.visit.gate and waiting.visit.gate.closed_at
    return bool(is_approved) or CHECK_AHEAD.get() == "always" or waiting.since < timezone.now() - WAITED


def plan(line: Line, waiting: list[Waiting], may_check_ahead: bool) -> None:
    """Start the first trials that the line lacks, up to its width, and stop those that no longer fit it."""
    repository, parts = line.repository, _queued_parts(line.repository)
    room, running = (
        Rules.of(repository).train_width,
        set(Trial.objects.active().filter(worktree__repository=repository)),
    )
    if len(parts) < 2 and not running and not waiting:
        return
    if room == 1 and Verification.objects.active().filter(task__worktrees__repository=repository).exists():
        waiting = []
    wanted: list[Trial] = []
    for place in line.places(parts, _due(waiting, repository) if running or may_check_ahead else []):
        candidate, trial = place.candidate, place.trial
        if candidate.waiting and place.is_certain and (place.conflicts or (trial and trial.is_out)):
            hand_back(place)
        if not trial or (trial.pk and not trial.is_active):
            continue
        if trial.pk:
            running.discard(trial)
        elif candidate.waiting and not may_check_ahead:
            break
        elif _needs_a_trial(place, parts):
            wanted.append(trial)
        if not (room := room - 1):
            break
    with transaction.atomic():
        for trial in running:
            with contextlib.suppress(Refused):
                stop_job(trial)
        Trial.objects.bulk_create(wanted)
        dispatcher.dispatch()


def _needs_a_trial(place: Place, parts: list[LandingPart]) -> bool:
    """The first landing runs its own checks. No trial asks a person for anything."""
    candidate, trial = place.candidate, place.trial
    assert trial
    if candidate.landing and candidate.landing == parts[0].landing:
        return False
    trial.is_by_person = bool(candidate.landing and candidate.landing.is_by_person)
    facts = {"worktree": trial.worktree, "task_id": trial.task_id, "is_by_person": trial.is_by_person}
    return not must_ask(Process(kind=Process.Kind.CHECK, **facts))


def _may_check_ahead(is_machine_idle: bool) -> bool:
    return CHECK_AHEAD.get() == "always" or (is_machine_idle and not is_in_the_way())


def _due(waiting: list[Waiting], repository: Repository) -> Iterable[Waiting]:
    return [] if repository.finish == Repository.Finish.PULL_REQUEST else takewhile(is_due, waiting)


def _queued_parts(repository: Repository) -> list[LandingPart]:
    landings = Landing.objects.in_line().filter(interrupt="")
    parts = LandingPart.objects.filter(landing__in=landings, worktree__repository=repository, is_landed=False)
    return list(parts.select_related("landing", "checkpoint", "worktree__repository", "worktree__task"))


def _repositories(waiting: list[Waiting]) -> list[Repository]:
    ids = set(LandingPart.objects.filter(landing__in=Landing.objects.in_line()).values_list("worktree__repository"))
    ids |= set(Trial.objects.active().values_list("worktree__repository"))
    of_waiting = Repository.objects.filter(worktrees__task__in=[each.task for each in waiting])
    return list((Repository.objects.filter(pk__in=[pk for (pk,) in ids]) | of_waiting).distinct())


def _state() -> object:
    """Return what a plan depends on, as far as the database tells."""
    parts = list(LandingPart.objects.filter(landing__in=Landing.objects.in_line()).values_list("pk", "is_landed"))
    trials = list(Trial.objects.active().values_list("pk", "has_failed_check"))
    return parts, trials, bool(trials) and Verification.objects.active().exists()
