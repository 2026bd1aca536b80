"""Says what the JSON export holds: every model with all its fields, but for what this file leaves out."""

from typing import Any, TypeAlias

from django.apps import apps
from django.db import models

from agents.job_queue.models import Job

VERSION = 1
Model = type[models.Model]
Field: TypeAlias = "models.Field[Any, Any]"
Row = dict[str, Any]

# The apps and models that are not exported, each with the reason.
LEFT_OUT = {
    "access": "logins",
    "admin": "logins and the admin’s own log",
    "auth": "logins",
    "contenttypes": "Django’s bookkeeping",
    "sessions": "logins",
    "django_q": "queue messages, which are only hints",
    "exchange": "the log of this home’s imports and backups",
    "notifications": "channels’ secrets, and the log of what this home has told",
    "tasks.Operation": "the log of this home’s requests",
    "tasks.SearchDocument": "derived from the rest",
    "tasks.Snapshot": "undo data, in which secrets cannot be masked and commands cannot be held",
    "tasks.SnapshotChunk": "part of a snapshot",
    "agents.Worker": "this machine’s processes",
    "agents.LiveAgent": "this machine’s processes",
    "agents.Host": "this home’s machines",
    "agents.BaseFetch": "the state of a timer",
    "agents.Extension": "code installed on this machine",
    **dict.fromkeys(
        ("agents.SessionLog", "agents.LoggedRequest", "agents.MonitoredSession", "agents.DayUsage"),
        "read from this machine’s logs",
    ),
    "items.RefreshPass": "the state of a timer",
    "items.Hold": "a service’s rate limit",
    "items.SlackName": "a cache",
    "items.GitHubAccount": "a cache, by token",
    "reviews.Acceptance": "given for a worktree of this home; the timeline tells of it",
    "reviews.Approval": "given for a worktree of this home; the timeline tells of it",
    "reviews.Alert": "found again by the next fetch",
    "reviews.Scan": "the state of a timer",
    "reviews.Undecided": "found again by the next scan",
    "reviews.UnlandedWork": "read from this machine’s worktrees",
    "reviews.WorkSummary": "read from this machine’s worktrees",
    "reviews.PullRequest": "a cache of GitHub",
}
# Secrets, and what is derived or true only of this machine. An import gives them their defaults.
FIELDS_LEFT_OUT = {
    "tasks.Task": ("open_blockers", "check_count", "met_count"),
    "tasks.Event": ("id",),
    "items.Item": ("wanted_at", "not_before", "busy_until", "stamp"),
    "agents.Harness": ("env", "offers", "asked_at", "held_until", "held_because"),
    "agents.Process": ("env", "sandbox", "part_of"),
    "agents.Run": ("is_indexed", "sandbox"),
    "agents.Recipe": ("is_sandbox_proved",),
    "agents.Session": ("allowed",),
    "reviews.Preparation": ("sandbox",),
    "reviews.LandingPart": ("is_worktree_behind",),
    "reviews.Trial": ("key",),
    "reviews.Step": ("counts", "acceptable"),
    "agents.Worktree": (
        "trash_path",
        "host",
        "setup_inputs",
        "untouched_at",
        "needs_clean_copy",
        "has_strays_elsewhere",
    ),
}
JOB_FIELDS_LEFT_OUT = ("host", "pid", "heartbeat_at", "offered_at", "interrupt", "is_by_person")

# What the app would run or act on. An import stores these harmless values until a person accepts the real ones.
HELD_FIELDS: dict[str, Row] = {
    "tasks.Check": {"command": ""},
    "tasks.Repository": {"finish": "", "upstream_project": ""},
    "items.Item": {"is_url_from_person": False},
    "agents.Harness": {
        "command": "",
        "args": [],
        "permissions": "",
        "sandbox": "",
        "state_paths": "",
        "default_model_source": "",
        "resume_command": "",
        "is_default": False,
    },
    "agents.Schedule": {"enabled": False, "command": "", "prompt": "", "workflow": "", "permissions": ""},
    "agents.Plan": {"steps": []},
}
# Nothing refers to these, so their whole rows wait.
HELD_ROWS = (
    "tasks.Override",
    "agents.Recipe",
    "agents.CommandTemplate",
    "agents.Workflow",
    "agents.PermissionRule",
    "reviews.Rules",
)
# A model that was renamed keeps the name that it had in exports.
EXPORT_NAMES = {
    "agents.ScheduleRun": "agents.Firing",
    "reviews.LandingPart": "reviews.Leg",
    "reviews.DiffView": "reviews.Look",
}


def export_name(model: Model) -> str:
    return EXPORT_NAMES.get(model._meta.label, model._meta.label)


def exported_models() -> list[Model]:
    found = apps.get_models(include_auto_created=True)
    kept = [each for each in found if not {each._meta.app_label, each._meta.label} & LEFT_OUT.keys()]
    return sorted(kept, key=export_name)


def stored_fields(model: Model) -> list[Field]:
    return [field for field in model._meta.fields if not isinstance(field, models.GeneratedField)]


def exported_fields(model: Model) -> list[Field]:
    left_out = FIELDS_LEFT_OUT.get(model._meta.label, ()) + (JOB_FIELDS_LEFT_OUT if issubclass(model, Job) else ())
    return [field for field in stored_fields(model) if field.name not in left_out]


def all_rows(model: Model) -> models.QuerySet[Any]:
    """Return all of a model's rows, hidden ones too."""
    return models.QuerySet(model).order_by("pk")


def put_to_rest(model: Model, row: Row) -> Row:
    """Return the row as it belongs in another home, which has none of this one's running work or worktrees."""
    if issubclass(model, Job) and row.get("status", Job.Status.QUEUED) in (Job.Status.QUEUED, Job.Status.RUNNING):
        return row | {"status": Job.Status.CANCELLED.value, "ended_at": row["created_at"]}
    match model._meta.label:
        # A yes to more than the sandbox allows holds only in the home where it was given.
        case "tasks.Gate" if row.get("state", "open") == "open" or row.get("kind") in ("access", "unsandboxed"):
            return row | {"state": "withdrawn", "closed_at": row["created_at"]}
        case "agents.Worktree" if not row.get("removed_at"):
            return row | {"removed_at": row["created_at"]}
        case "agents.Enrollment" if not row.get("ended_at"):
            return row | {"status": "stopped", "ended_at": row["created_at"], "due_at": None}
        case "agents.Visit" if not row.get("ended_at"):
            return row | {"status": "cancelled", "ended_at": row["created_at"]}
        case "agents.PlanRun" if not row.get("ended_at"):
            return row | {"ended_at": row["created_at"]}
        case "agents.Autopilot" if not row.get("stopped_at"):
            return row | {"stopped_at": row["started_at"]}
    return row


def without_pass(check: Row, open_task_ids: set[int]) -> Row:
    """Drop the pass of an open task's command. It holds for one worktree's content, so it must be earned again."""
    is_stale = check.get("command") and check["task_id"] in open_task_ids
    return check | {"met_at": None, "met_by": "", "evidence": ""} if is_stale else check
