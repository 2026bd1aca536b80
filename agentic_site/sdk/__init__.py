"""Agentic from Python. It needs only the standard library, and finds the server as the `agentic` command does."""

from agentic_site.client.http import Failure, Unreachable
from agentic_site.sdk.client import Agentic
from agentic_site.sdk.records import (
    Check,
    CommandRecord,
    Docs,
    Enrollment,
    Gate,
    Plan,
    PlanRun,
    PlanStep,
    Research,
    Run,
    Task,
    Verification,
)

__all__ = [
    "Agentic",
    "Check",
    "CommandRecord",
    "Docs",
    "Enrollment",
    "Failure",
    "Gate",
    "Plan",
    "PlanRun",
    "PlanStep",
    "Research",
    "Run",
    "Task",
    "Unreachable",
    "Verification",
]
