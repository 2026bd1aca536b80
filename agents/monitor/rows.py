"""A conversation's one row, worked out from its logs and from our own runs of it."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from pathlib import Path

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.acp.tool_calls import ToolCall
from agents.harnesses.models import Harness
from agents.monitor import ledger, search, states
from agents.monitor.digest import FEED_LENGTH, Digest, one_line
from agents.monitor.models import DayUsage, MonitoredSession, SessionLog
from agents.monitor.usage import MICRODOLLARS
from agents.options import WORKTREE_ROOT
from agents.runs.known_secrets import mask_for
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.runs.usage.totals import by_day
from agents.worktrees.checkpoints.content import checkout_of
from agents.worktrees.models import Worktree
from tasks.lib.git import ask_git
from tasks.lib.masking import Mask
from tasks.lib.provenance import Actor
from tasks.models import Event, Repository, Task, TaskRepository
from tasks.services.timeline import record

PLACE_FRESH_SECONDS = 30
USUAL_CONTEXTS = {"claude": (200_000, 1_000_000), "gemini": (1_048_576,)}
RUNS_ASKED = 200
COARSENESS = timedelta(seconds=2)
TOKENS = ("input_tokens", "cached_tokens", "output_tokens")


@dataclass(frozen=True)
class Place:
    folder: str
    checkout: str
    project: str
    branch: str


def place_of(folder: str) -> Place:
    """Return the folder's checkout, project and branch. It asks git, so call it outside a transaction."""
    return _place_of(folder, int(time.monotonic() / PLACE_FRESH_SECONDS))


@lru_cache(maxsize=256)
def _place_of(folder: str, period: int) -> Place:
    folder = folder and os.path.realpath(folder)
    if not (checkout := checkout_of(folder) if os.path.isdir(folder) else ""):
        return Place(folder, "", folder, "")
    shared = ask_git(checkout, "rev-parse", "--path-format=absolute", "--git-common-dir")
    project = os.path.dirname(shared) if shared.endswith("/.git") else checkout
    return Place(folder, checkout, project, ask_git(checkout, "branch", "--show-current")[:255])


def mask_at(folder: str) -> Mask:
    """Return the mask for the log of a session in `folder`. It asks git, so call it outside a transaction."""
    return _mask_at(place_of(folder), int(time.monotonic() / PLACE_FRESH_SECONDS))


@lru_cache(maxsize=256)
def _mask_at(place: Place, period: int) -> Mask:
    return mask_for(place.checkout or place.folder, Repository.objects.filter(path=place.project), {})


def provider_of(harness: Harness | None) -> str:
    return harness.profile.logs_of or harness.profile.provider if harness else ""


def row_for(provider: str, external_id: str) -> MonitoredSession:
    """Return the row of the session that a log names, making it if there is none."""
    if known := MonitoredSession.objects.filter(external_id=external_id, provider__in=[provider, ""]).first():
        known.provider = provider
        return known
    session = next(filter(is_vouched_for, Session.objects.filter(external_id=external_id)), None)
    # A session of ours gets its row when it is queued, before its agent has given it an id.
    row = session.monitored.filter(external_id="").first() if session else None
    row = row or MonitoredSession(session=session)
    row.provider, row.external_id = provider, external_id
    row.save()
    return row


def is_vouched_for(session: Session) -> bool:
    """Return whether a run or a person linked the session. An agent may attach any id, but must not read it so."""
    if not session.is_attached or session.runs.exists():
        return True
    added = Event.objects.filter(task=session.task_id, type="session_added", data__session_id=session.pk)
    return added.exclude(actor=Actor.AGENT).exists()


def note_runs(session: Session) -> None:
    """Update the row of a session of ours, which has one whether or not we can read its agent's log."""
    session = Session.objects.select_related("harness", "worktree__repository").get(pk=session.pk)
    row = session.monitored.filter(external_id__in=[session.external_id, ""]).first()
    row = row or session.monitored.filter(logs=None).first()
    row = row or MonitoredSession.objects.create(session=session, provider=provider_of(session.harness))
    row.session, row.external_id = session, session.external_id
    settle(row)


def attach(row: MonitoredSession, task: Task, place: Place, worktree: Worktree | None) -> None:
    """Attach an outside session to a task. The caller holds a transaction, and saves the row."""
    session = task.sessions.filter(external_id=row.external_id).first() or Session(is_attached=True)
    harnesses = (each for each in Harness.objects.all() if provider_of(each) == row.provider)
    session.harness = session.harness or max(harnesses, key=lambda each: bool(each.program), default=None)
    session.task, session.external_id, session.is_hidden = task, row.external_id, False
    session.label = session.label or row.title
    session.cwd, session.checkout, session.worktree = place.folder, place.checkout, worktree
    session.save()
    row.session = session
    search.follow_task(row)
    record("session_added", _("Attached the session %(name)s") % {"name": session}, task.pk, session_id=session.pk)


def settle(row: MonitoredSession, place: Place | None = None) -> None:
    """Work the row out again from its logs and runs, and save it. The caller holds a transaction."""
    logs = sorted(
        row.logs.all(), key=lambda log: (bool(log.stamp), log.digest["at"], "began_at" in log.digest), reverse=True
    )
    # Of two copies of a log the newer is shown.
    main = next((log for log in logs if not log.digest["is_side"]), None)
    had_log, row.log = row.log_id, main if main and main.stamp else None
    if row.log:
        _take_log(row, Digest(**row.log.digest), row.log.modified_at, place)
    elif had_log:
        row.title, row.tools, row.plan, row.log_state = "", [], [], states.State.IDLE
        search.drop(row)
    if place and row.log and not row.session and (worktree := _worktree_at(place, row.active_at)):
        attach(row, worktree.task, place, worktree)
    runs = _take_session(row, row.session) if row.session else Run.objects.none()
    _count(row, [ledger.by_day(logs), *_days_from_before(logs, main)] if logs else [], runs)
    row.save()


def _days_from_before(logs: list[SessionLog], main: SessionLog | None) -> list[dict[str, list[int]]]:
    """Return the usage of logs that have no stored requests. Of one that was moved, only the later copy counts."""
    sides = {(os.path.basename(log.path), log.key): log for log in reversed(logs) if log.digest["is_side"]}
    return [log.digest["days"] for log in (main, *sides.values()) if log]


def _take_log(row: MonitoredSession, digest: Digest, modified_at: datetime, place: Place | None) -> None:
    row.title = one_line(digest.title or digest.first_prompt, 120) or digest.session_id[:120]
    # A file's time is coarser than its records', but a wrong clock must not keep a session on top for good.
    row.active_at = min(datetime.fromtimestamp(digest.at, UTC), modified_at + COARSENESS) if digest.at else modified_at
    row.tools, row.context_used = digest.tools, digest.context_used
    row.plan = [step for step in digest.plan if step["status"] != "deleted"]
    row.context_size = digest.context_size or _context_size(row.provider, digest.model, digest.context_used or 0)
    row.model, row.log_state = digest.model, states.state_of(row, digest.is_under_way)
    if place:
        row.folder, row.project = place.folder, place.project if place.checkout else row.project or place.project
        # Git's present branch says nothing of an old session.
        row.branch = digest.branch or (place.branch if states.is_recent(row) else row.branch)


def _worktree_at(place: Place, active_at: datetime) -> Worktree | None:
    """Return the worktree that was at this place then. Another task's may have had that path before."""
    return Worktree.objects.active().filter(path=place.checkout, created_at__lte=active_at).first()


def _take_session(row: MonitoredSession, session: Session) -> QuerySet[Run]:
    """Fill in the row from our session, and return the runs that are this row's."""
    row.title = (session.label or str(session)) if row.is_ours or not row.title else row.title
    row.folder = row.folder or session.cwd
    if worktree := session.worktree:
        row.project, row.branch = worktree.repository.path, row.branch or worktree.branch
    elif row.is_ours and _is_scratch(session):
        row.project = _project_of_scratch(session)
    else:
        row.project = row.project or session.folder
    is_current = row.external_id in ("", session.external_id)
    if not is_current or not (last := session.runs.defer("prompt").first()):
        return Run.objects.none()
    latest = last.ended_at or last.heartbeat_at or last.created_at
    row.active_at = max(row.active_at, latest) if row.log else latest
    row.context_size = last.context_size or row.context_size
    if not row.log:
        row.model, row.context_used = last.model_used or row.model, last.context_used or row.context_used
        newest = last.entries.order_by("-first_seq").values_list("data", flat=True)
        row.tools = [_in_feed(call) for call in newest.filter(type="tool_call")[:FEED_LENGTH]][::-1] or row.tools
        row.plan = next((each["entries"] for each in newest.filter(type="plan")[:1]), row.plan)
    return session.runs.all()


def _is_scratch(session: Session) -> bool:
    """Tell whether a session works in a folder that was made for it, whose name says nothing."""
    root = Path(os.path.realpath(WORKTREE_ROOT.get()))
    return Path(os.path.realpath(session.folder)).is_relative_to(root)


def _project_of_scratch(session: Session) -> str:
    """Return the repository that a plan is for, else that of the session's task. A chat has none."""
    planned = session.runs.filter(plan__repository__isnull=False).values_list("plan__repository__path", flat=True)
    linked = TaskRepository.objects.filter(task=session.task_id or 0).values_list("repository__path", flat=True)
    return planned.first() or linked.first() or ""


def _in_feed(call: ToolCall) -> dict[str, str]:
    status = "failed" if call.get("exit_code") else call["status"]
    text = one_line(call.get("command") or call["title"])
    return {"id": call["id"], "name": "", "kind": call["kind"], "text": text, "status": status}


def _context_size(provider: str, model: str, used: int) -> int | None:
    """Guess the context's size, which only Codex logs: as the agent told a run of ours, else the model's usual."""
    of_agent = Run.objects.filter(session__monitored__provider=provider)
    of_runs = of_agent.values_list("model_used", "context_size")[:RUNS_ASKED]
    told = [size for name, size in of_runs if size and model and name.rpartition("/")[2] == model]
    usual = [size for family, sizes in USUAL_CONTEXTS.items() if family in model for size in sizes]
    return next((size for size in [*told, *usual] if size >= used), None)


def _count(row: MonitoredSession, logged: list[dict[str, list[int]]], runs: QuerySet[Run]) -> None:
    """Store the usage by day. A log has all that our runs of it used, so they count only where it is silent."""
    has_tokens, has_cost = (any(each[place] for days in logged for each in days.values()) for place in (0, 3))
    days: dict[date, DayUsage] = {}

    def add(day: date, amounts: Mapping[str, int | Decimal]) -> None:
        for name, amount in amounts.items():
            usage = days.setdefault(day, DayUsage(monitored=row, day=day))
            setattr(usage, name, (getattr(usage, name) or 0) + amount)

    for day, (*tokens, cost) in (each for of_log in logged for each in of_log.items()):
        add(date.fromisoformat(day), dict(zip(TOKENS, tokens, strict=True)) if any(tokens) else {})
        add(date.fromisoformat(day), {"cost": Decimal(cost) / MICRODOLLARS} if cost else {})
    silent = [*([] if has_tokens else TOKENS), *([] if has_cost else ["cost"])]
    for used in by_day(runs) if silent and row.session_id else []:
        if used.day:
            reported = [name for name in silent if name != "cost" or not used.runs_with_estimate]
            add(used.day, {name: amount for name in reported if (amount := getattr(used, name)) is not None})
    for name in (*TOKENS, "cost"):
        known = [amount for usage in days.values() if (amount := getattr(usage, name)) is not None]
        setattr(row, name, sum(known) if known else None)
    row.days.all().delete()
    DayUsage.objects.bulk_create(days.values())
