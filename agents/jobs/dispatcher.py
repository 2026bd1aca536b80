"""Which queued jobs may start now. Only those get a message, so order and limits stay in our tables."""

from datetime import timedelta
from itertools import chain

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone
from django_q.tasks import async_task

from agents.harnesses.models import Harness
from agents.hosts.placement import HAS_SIBLINGS, HOME, Places
from agents.jobs.kinds import MORE_JOBS
from agents.jobs.models import Job
from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.usage.budgets import ask_for_more, tasks_over_budget

CLUSTER = "runs"
# A message can die with the process that fetched it.
OFFER_AGAIN_AFTER = timedelta(seconds=5)


def dispatch() -> None:
    # Asked first, so that an idle tick takes no write lock.
    if any(model.objects.queued().exists() for model in (Run, Process, *(kind.model for kind in MORE_JOBS))):
        with transaction.atomic():
            places = Places()
            for process in Process.objects.startable().light().select_related("worktree"):
                _offer(process, places.for_process(process), places)
            for job in chain.from_iterable(kind.startable() for kind in MORE_JOBS) if places.is_up(HOME) else []:
                _offer(job, HOME, places)
            _offer_runs(places)


def own_queue() -> str:
    return _queue_of(settings.HOST_NAME if settings.IS_AWAY else HOME)


def _queue_of(place: str) -> str:
    return f"{CLUSTER}@{place}" if place else CLUSTER


def _offer_runs(places: Places) -> None:
    active = Run.objects.active().select_related("session__harness", "session__worktree").with_waiting()
    active = active.defer("prompt", "changed_files", "session__harness__offers")
    offered = active.queued().exclude(offered_at=None)
    if places.free:  # An offer to a host that is gone is taken back.
        offered.exclude(host__in=list(places.free)).update(offered_at=None)
    holding = list(active.filter(Q(status=Run.Status.RUNNING) | Q(offered_at__isnull=False)))
    busy = (places.named(run.host) for run in holding if not run.is_waiting)
    places.free.subtract(filter(places.is_up, busy))
    opened = Session.objects.filter(harness=OuterRef("pk"), is_attached=False).exclude(external_id="")
    new = {each.pk for each in Harness.objects.filter(~Exists(opened)) if each.profile.first_starts_collide}
    taken = {claim for run in holding for claim in _claims(run, new)}
    for run in holding:
        if run.status == Run.Status.QUEUED:
            _offer(run, run.host, places)
    waiting = list(
        active.queued().filter(offered_at=None).annotate(has_siblings=HAS_SIBLINGS).order_by("-goes_first", "id")
    )
    over_budget = tasks_over_budget({run.task_id for run in waiting})
    is_updating = bool(waiting) and Process.objects.active().filter(kind=Process.Kind.UPDATE).exists()
    for run in waiting:
        harness, worktree = run.session.harness, run.session.worktree
        place = places.for_run(run)
        obstacles = {
            Run.Wait.WORKER: not places.free,
            Run.Wait.TURN: taken & _claims(run, new),
            Run.Wait.BUDGET: run.task_id in over_budget,
            Run.Wait.LIMIT: harness and harness.is_held,
            Run.Wait.UPDATE: is_updating and not place,  # Any agent's: npm rearranges the whole prefix.
            Run.Wait.SETUP: run.writes and worktree and worktree.needs_setup,
            Run.Wait.HOST: place is None,
            Run.Wait.SLOT: places.free[place or HOME] <= 0,
        }
        reason = next((reason for reason, is_there in obstacles.items() if is_there), "")
        if reason != run.waiting_for:
            Run.objects.filter(pk=run.pk).update(waiting_for=reason)
        if reason == Run.Wait.BUDGET:
            ask_for_more(run)
        elif not reason:
            _offer(run, place or HOME, places)
            places.settle(run, place or HOME)
        taken |= _claims(run, new)


def _claims(run: Run, new_harnesses: set[str]) -> set[object]:
    """A session takes one turn at a time, a folder one writer, and a new harness one start."""
    first_start: set[object] = {("harness", each) for each in new_harnesses if each == run.session.harness_id}
    return first_start | ({run.session_id, run.session.folder} if run.writes else {run.session_id})


def _offer(job: Job, place: str, places: Places) -> None:
    if places.is_up(place) and (not job.offered_at or job.offered_at < timezone.now() - OFFER_AGAIN_AFTER):
        type(job)._default_manager.filter(pk=job.pk).update(offered_at=timezone.now(), host=place)
        async_task("agents.jobs.threads.start", job.executor, job.pk, job.attempt, cluster=_queue_of(place))
