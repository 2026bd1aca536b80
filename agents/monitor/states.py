"""Whether an outside agent works, waits or is idle. No log says that its agent asks for permission, or has died."""

import os
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import psutil
from django.db import transaction
from django.utils import timezone

from agents.acp.tool_calls import UNFINISHED
from agents.monitor.models import MonitoredSession, Provider, State

# A call that has no result after this long is either a slow command or a question.
PATIENCE = timedelta(seconds=3)
LONGEST_THOUGHT = timedelta(minutes=10)
LONGEST_WAIT = timedelta(hours=12)
ASKED_ABOUT = ("execute", "edit", "read")
# A process's start is known only to about this many seconds.
SLACK = 2


def is_recent(row: MonitoredSession) -> bool:
    return timezone.now() - row.active_at < LONGEST_THOUGHT


def state_of(row: MonitoredSession, is_under_way: bool) -> str:
    """Return the state by the log alone. `review` corrects it as time passes."""
    limit = LONGEST_WAIT if _open_kinds(row) else LONGEST_THOUGHT
    if not is_under_way or timezone.now() - row.active_at > limit:
        return State.IDLE
    return State.WAITING if "question" in _open_kinds(row) else State.WORKING


def review() -> None:
    """Look at the processes of the sessions that have fallen silent in the middle of a turn."""
    silent = MonitoredSession.objects.filter(log_state__in=[State.WORKING, State.WAITING])
    machine = _Machine()
    for row in silent.filter(active_at__lt=timezone.now() - PATIENCE).order_by():
        if (state := _by_processes(row, machine)) != row.log_state:
            with transaction.atomic():
                unchanged = MonitoredSession.objects.filter(pk=row.pk, updated_at=row.updated_at)
                unchanged.update(log_state=state, updated_at=timezone.now())


def _by_processes(row: MonitoredSession, machine: "_Machine") -> str:
    kinds, state = _open_kinds(row), state_of(row, True)
    if state == State.IDLE or not kinds:
        return state
    there = [each for each in machine.processes if f"{each.folder}/".startswith(f"{row.folder}/")]
    if not there or not row.folder:
        return state if is_recent(row) else State.IDLE
    since, pids = row.active_at.timestamp() - SLACK, {each.pid for each in there}
    # An agent's command is a new child of a process in its folder.
    is_running = "execute" in kinds and any(each.parent in pids and each.began >= since for each in machine.processes)
    if is_running or not kinds & set(ASKED_ABOUT):
        return state
    if row.provider == Provider.PI:  # It never asks.
        return state if is_recent(row) else State.IDLE
    return State.WAITING


def _open_kinds(row: MonitoredSession) -> set[str]:
    return {call["kind"] for call in row.tools if call["status"] in UNFINISHED}


@dataclass
class _Process:
    pid: int
    parent: int
    began: float
    folder: str


class _Machine:
    @cached_property
    def processes(self) -> list[_Process]:
        found = []
        for pid in set(psutil.pids()) - {os.getpid()}:
            try:
                process = psutil.Process(pid)
                folder = process.cwd()  # First, since it is refused for other users' processes.
                found.append(_Process(pid, process.ppid(), process.create_time(), folder))
            except psutil.Error:
                continue
        return found
