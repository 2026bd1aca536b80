from agents.models.autopilot import Autopilot
from agents.models.command_template import CommandTemplate
from agents.models.extension import Extension
from agents.models.harness import Assignment, Harness, Policy
from agents.models.host import Host
from agents.models.job import Worker
from agents.models.monitor import DayUsage, MonitoredSession, SessionLog
from agents.models.plan import Plan, PlanRun
from agents.models.process import Process
from agents.models.run import Attachment, Run
from agents.models.schedule import Firing, Schedule
from agents.models.session import Session
from agents.models.transcript import Entry, RunEvent
from agents.models.workflow import Enrollment, Visit, Workflow
from agents.models.worktree import Checkpoint, Recipe, Worktree

__all__ = [
    "Assignment",
    "Attachment",
    "Autopilot",
    "Checkpoint",
    "CommandTemplate",
    "DayUsage",
    "Enrollment",
    "Entry",
    "Extension",
    "Firing",
    "Harness",
    "Host",
    "MonitoredSession",
    "Plan",
    "PlanRun",
    "Policy",
    "Process",
    "Recipe",
    "Run",
    "RunEvent",
    "Schedule",
    "Session",
    "SessionLog",
    "Visit",
    "Worker",
    "Workflow",
    "Worktree",
]
