"""Registers runs, live agents and processes with the job queue, and says which of them may start."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from agents.execution.turn_checkpoints import end_after_crash
from agents.harnesses.models import Harness
from agents.hosts.placement import HAS_SIBLINGS, Placement
from agents.job_queue.kinds import kind_of, register
from agents.job_queue.places import HOME
from agents.processes.lifecycle import ProcessLifecycle
from agents.processes.models import Process
from agents.runs.lifecycle import RunLifecycle
from agents.runs.live.lifecycle import LiveAgentLifecycle
from agents.runs.live.models import LiveAgent
from agents.runs.live.services import dismiss
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.usage.budgets import ask_for_more, tasks_over_budget
from tasks.lib.background import enqueue


@register  # First, so that a sweep has killed an agent before it recovers its run.
class LiveAgentKind(LiveAgentLifecycle):
    def execute(self, job_id: int, attempt: int) -> None:
        from agents.execution import run_job  # noqa: PLC0415 - only a worker loads it

        run_job.start_ahead(job_id, attempt)


@register
class ProcessKind(ProcessLifecycle):
    def place_queued(self) -> Iterator[tuple[Process, str]]:
        places = Placement()
        for process in Process.objects.startable().light().select_related("worktree"):
            if places.is_up(place := places.for_process(process)):
                yield process, place

    def execute(self, job_id: int, attempt: int) -> None:
        from agents.execution import process_job  # noqa: PLC0415 - only a worker loads it

        process_job.execute(job_id, attempt)


@register
class RunKind(RunLifecycle):
    def place_queued(self) -> Iterator[tuple[Run, str]]:
        return _place_runs()

    def hand_over(self, job: Run, place: str) -> bool:
        if not (agent := LiveAgent.objects.filter(session=job.session_id).first()):
            return False
        if place == HOME and agent.status == LiveAgent.Status.RUNNING:
            kind_of(agent).alert(agent)
        else:  # Its end offers the run again.
            dismiss(LiveAgent.objects.filter(pk=agent.pk))
        return True

    def execute(self, job_id: int, attempt: int) -> None:
        from agents.execution import run_job  # noqa: PLC0415 - only a worker loads it

        run_job.execute(job_id, attempt)

    def after_cut_off(self, job: Run) -> None:
        if job.before_id:  # No worker is left to save what its agent did.
            enqueue(end_after_crash, job.pk)
        job.live_agents.filter(heartbeat_at=None).update(heartbeat_at=job.heartbeat_at)  # So that it lapses too.
        super().after_cut_off(job)


def _place_runs() -> Iterator[tuple[Run, str]]:
    """Yield the queued runs that may start, and note on each other one what it waits for."""
    places = Placement()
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
        if run.status == Run.Status.QUEUED and places.is_up(run.host):
            yield run, run.host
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
            yield run, place or HOME
            places.settle(run, place or HOME)
        taken |= _claims(run, new)


def _claims(run: Run, new_harnesses: set[str]) -> set[object]:
    """Return what the run needs to itself: its session, its folder if it writes, and a new harness's first start."""
    first_start: set[object] = {("harness", each) for each in new_harnesses if each == run.session.harness_id}
    return first_start | ({run.session_id, run.session.folder} if run.writes else {run.session_id})
