"""Which host a job goes to: the one that has its worktree, else the one with the most room."""

from django.db.models import Exists, OuterRef

from agents.job_queue.models import Host, Worker
from agents.job_queue.places import HOME, Places
from agents.processes.models import Process
from agents.runs.models import Run
from agents.worktrees.models import Worktree
from tasks.models import TaskRepository

# Annotate runs with it as `has_siblings`.
HAS_SIBLINGS = Exists(
    TaskRepository.objects.filter(task=OuterRef("task")).exclude(repository=OuterRef("session__worktree__repository"))
)


class Placement(Places):
    """Chooses the place of a run or a process."""

    def for_run(self, run: Run) -> str | None:
        """Return the run's place, which may have no room yet, or None if no host can take it."""
        worktree, harness = run.session.worktree, run.session.harness_id
        if not (self._away and worktree and self._can_leave(run, worktree)):
            return HOME if self.is_up(HOME) else None
        able = [name for name in self.free if self._takes_work(name) and harness in self._host(name).harnesses]
        if worktree.host and (last := self.named(worktree.host)) in able:
            return last
        if not any(harness in each.harnesses for each in self._away.values()) and self.is_up(HOME):
            # No other host can, so the home does even while it drains.
            return HOME if self._takes_work(HOME) or self._all_have_looked(run) else None

        def merit(name: str) -> tuple[int, bool]:
            return self.free[name], name == HOME or worktree.repository_id in self._host(name).repositories

        return max(able, key=merit, default=None)

    def for_process(self, process: Process) -> str:
        """Return the process's place. A check follows the agent, whose copy has the dependencies that it installed."""
        worktree = process.worktree if self._away and process.kind == Process.Kind.CHECK else None
        if not (worktree and process.cwd == worktree.path and self.is_up(place := self.named(worktree.host))):
            return HOME
        # Even while its host drains: the home may lack the agent's last few seconds.
        at_work = Run.objects.running().writing().filter(session__worktree=worktree, host=place)
        return place if self._takes_work(place) or at_work.exists() else HOME

    def settle(self, run: Run, place: str) -> None:
        self.free[place] -= 1
        worktree, name = run.session.worktree, self._host(place).name
        if worktree and run.kind == Run.Kind.CHAT and worktree.host != name:
            Worktree.objects.filter(pk=worktree.pk).update(host=name)

    def _host(self, place: str) -> Host:
        return self._away.get(place, self._home)

    def _takes_work(self, place: str) -> bool:
        return self.is_up(place) and not self._host(place).is_draining

    def _all_have_looked(self, run: Run) -> bool:
        """Return whether every host has listed its agents since the run was queued. An older list may lack one."""
        return not Worker.objects.alive().filter(host__in=self._away, heartbeat_at__lt=run.created_at).exists()

    def _can_leave(self, run: Run, worktree: Worktree) -> bool:
        is_bound = worktree.stays_home or worktree.is_untrusted or run.session.is_attached
        is_in_it = run.session.checkout == worktree.path
        # With several repositories the agent needs the other worktrees too.
        return run.kind == Run.Kind.CHAT and is_in_it and not is_bound and not run.has_siblings  # type: ignore[attr-defined]
