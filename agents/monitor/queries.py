"""What pages, routes and handoffs read of the monitor, whether a session's words are in a log or in our runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypedDict

from django.db.models import Count, F, Max, Q, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.monitor.digest import PROMPTS_KEPT, one_line
from agents.monitor.models import DayUsage, MonitoredSession, Provider, SessionLog, State
from agents.monitor.search import SESSION
from agents.monitor.transcript import Passage, passage_of
from agents.runs.conversation import newest_entries, runs_in
from agents.runs.models import Entry
from tasks.lib.text import clip
from tasks.parsing.choices import one_of
from tasks.search.index import matching_ids

MOST_PROJECTS = 100
SUMS = {
    "sessions": Count("monitored", distinct=True),
    **{f"total_{name}": Sum(name) for name in ("input_tokens", "cached_tokens", "output_tokens", "cost")},
    "sessions_without_cost": Count("monitored", distinct=True, filter=Q(cost=None)),
}


def matching(
    provider: str = "", state: str = "", project: str = "", task_id: int | None = None, q: str = ""
) -> QuerySet[MonitoredSession]:
    found = MonitoredSession.objects.listed()
    if provider:
        found = found.filter(provider=one_of(Provider.values, provider, _("Provider")))
    if state:
        found = found.filter(state=one_of(State.values, state, _("State")))  # type: ignore[misc]
    if project:
        found = found.filter(project=project)
    if task_id:
        found = found.filter(session__task=task_id, session__is_hidden=False)
    if q := q.strip():
        named = Q(title__icontains=q) | Q(project__icontains=q) | Q(branch__icontains=q) | Q(external_id=q)
        found = found.filter(named | Q(pk__in=matching_ids(SESSION, q)))
    return found


def is_told_by_runs(row: MonitoredSession) -> bool:
    """Return whether to show our runs, which have more than a log, unless the session went on outside."""
    if not row.session:
        return False
    runs = row.session.runs
    if runs.active().exists() or (not row.log_id and runs.exists()):
        return True
    return row.is_ours and runs.filter(ended_at__gte=row.active_at).exists()


def transcript(row: MonitoredSession, count: int, before: int | None = None) -> Passage:
    if not is_told_by_runs(row):
        return passage_of(row, count, before)
    edges = Entry.objects.filter(run__session=row.session_id, pk=before or 0).values_list("run", "first_seq")
    newest = newest_entries(runs_in("session", row.session_id or 0), count + 1, edges.first() if before else None)
    return Passage(newest[:count][::-1], newest[count - 1].pk if len(newest) > count else None)


class Totals(TypedDict):
    total: dict[str, object]
    days: list[dict[str, object]]
    projects: list[dict[str, object]]
    providers: list[dict[str, object]]


@dataclass
class Prompts:
    first: str
    # The start of the latest ones after it.
    later: list[str]
    count: int


def prompts_of(row: MonitoredSession) -> Prompts:
    """Return the session's prompts. Ours come from the runs, since a log has them with the task's brief added."""
    digest = row.log.digest if row.log else {}
    logged = Prompts(digest.get("first_prompt", ""), digest.get("prompts", []), digest.get("prompt_count", 0))
    if not row.session or (row.log and not row.is_ours):
        return logged
    asked = row.session.runs.values_list("prompt", flat=True)
    first, count = clip(asked.last() or "", 8000), asked.count()
    unsent = asked.filter(was_prompted=False)
    if logged.count > count - (unsent_count := unsent.count()):  # It also went on outside.
        later = [*logged.later, *[one_line(each) for each in unsent[:PROMPTS_KEPT]][::-1]]
        return Prompts(first, later[-PROMPTS_KEPT:], logged.count + unsent_count)
    return Prompts(first, [one_line(each) for each in asked[: min(max(count - 1, 0), PROMPTS_KEPT)]][::-1], count)


def totals(days: int) -> Totals:
    """Add up the usage of our sessions and outside ones, each once. A sum is None where nothing was reported."""

    def named(row: Mapping[str, Any]) -> dict[str, object]:
        sums = {name.removeprefix("total_"): value for name, value in row.items()}
        tokens = sums["input_tokens"] and sums["input_tokens"] + sums["output_tokens"]
        return sums | {"tokens": tokens}

    def by(**key: str) -> list[dict[str, object]]:
        groups = used.values(**{name: F(path) for name, path in key.items()}).annotate(**SUMS)
        return [named(each) for each in groups.order_by(F("total_input_tokens").desc(nulls_last=True))[:MOST_PROJECTS]]

    used = DayUsage.objects.filter(day__gt=timezone.localdate() - timedelta(days=days))
    return {
        "total": named(used.aggregate(**SUMS)),
        "days": [named(each) for each in used.values("day").annotate(**SUMS).order_by("-day")],
        "projects": by(project="monitored__project"),
        "providers": by(provider="monitored__provider"),
    }


def progress() -> dict[str, int]:
    logs = SessionLog.objects.order_by()
    known, pending = logs.count(), logs.filter(is_pending=True).count()
    return {"logs": known, "read": known - pending, "pending": pending, "unreadable": logs.exclude(error="").count()}


def stamp(session_id: int = 0) -> str:
    """Return a text that changes whenever the monitor, or that session of it, has something new to show."""
    shown = MonitoredSession.objects.filter(pk=session_id) if session_id else MonitoredSession.objects.all()
    newest = shown.aggregate(at=Max("updated_at"))["at"]
    is_reading = not session_id and SessionLog.objects.filter(is_pending=True).exists()
    return f"{newest and newest.timestamp()}-{is_reading}"
