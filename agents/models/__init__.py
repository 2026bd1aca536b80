from agents.models.harness import Assignment, Harness, Policy
from agents.models.job import Worker
from agents.models.process import Process
from agents.models.run import Attachment, Run
from agents.models.session import Session
from agents.models.transcript import Entry, RunEvent
from agents.models.worktree import Checkpoint, Recipe, Worktree

__all__ = [
    "Assignment",
    "Attachment",
    "Checkpoint",
    "Entry",
    "Harness",
    "Policy",
    "Process",
    "Recipe",
    "Run",
    "RunEvent",
    "Session",
    "Worker",
    "Worktree",
]
