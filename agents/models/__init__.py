from agents.models.harness import Assignment, Harness, Policy
from agents.models.run import Run, Session, Worker
from agents.models.transcript import Entry, RunEvent
from agents.models.worktree import Checkpoint, Worktree

__all__ = [
    "Assignment",
    "Checkpoint",
    "Entry",
    "Harness",
    "Policy",
    "Run",
    "RunEvent",
    "Session",
    "Worker",
    "Worktree",
]
