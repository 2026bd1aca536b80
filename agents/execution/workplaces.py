"""Where a job works: in its own folder at the home, and in a copy of its worktree on another host."""

from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from agents.execution import turn_checkpoints
from agents.hosts.jobs import TurnAway, in_a_copy
from agents.job_queue.lease import Lease
from agents.job_queue.this_host import this_host
from agents.processes.models import Process
from agents.runs.models import Run
from agents.runs.transcript import Transcript


class TurnWorkplace(Protocol):
    """Makes the folder ready before a turn, and saves the turn's work after it."""

    # Whether the folder is there between turns, so that an agent can stay up in it.
    keeps_agents: bool

    def begin(self, run: Run, transcript: Transcript) -> None: ...

    def end(self, run: Run, transcript: Transcript) -> None: ...


def workplace_of_turn(run: Run, lease: Lease) -> TurnWorkplace:
    return turn_checkpoints if this_host.is_home else TurnAway(run, lease)


def workplace_of_process(process: Process, lease: Lease) -> AbstractContextManager[None]:
    return nullcontext() if this_host.is_home else in_a_copy(process, lease)
