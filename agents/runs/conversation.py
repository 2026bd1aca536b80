"""A conversation on a page: the part that is rendered with it, and what a socket sends after that."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from operator import attrgetter

from django.db.models import Prefetch, Q, QuerySet
from django.template.loader import render_to_string
from django.urls import reverse

from agents.job_queue.models import Worker
from agents.runs.models import Entry, Run, RunQuerySet, place_of
from tasks.lib.errors import NotFound
from tasks.lib.json_types import JsonObject
from tasks.models import Event, Gate

ENTRIES_PER_PAGE = 40
ENTRIES_PER_PUSH = 40
RUNS_PER_PUSH = 100
# Asked for every chunk on every tab, where the ORM took most of a frame's time.
CHANGED_ENTRIES = "SELECT * FROM agents_entry WHERE run_id = %s AND last_seq > %s ORDER BY last_seq LIMIT %s"
FOOTER_FIELDS = (
    "status",
    "interrupt",
    "attempt",
    "offered_at",
    "waiting_for",
    "context_used",
    "cost",
    "output_tokens",
    "after_id",
    "undo_times",
    "restores",
)


def runs_in(scope: str, pk: int) -> RunQuerySet:
    match scope:
        case "task":
            return Run.objects.chats().filter(task_id=pk)
        case "session":
            return Run.objects.filter(session_id=pk)
        case "run":
            return Run.objects.filter(pk=pk)
    raise NotFound(scope)


def _with_footer_facts(runs: RunQuerySet) -> RunQuerySet:
    return (
        runs.with_session()
        .defer("prompt")
        .prefetch_related(Prefetch("gates", Gate.objects.open(), to_attr="open_gates"))  # type: ignore[no-redef]
    )


def newest_entries(runs: RunQuerySet, count: int, before: tuple[int, int] | None = None) -> list[Entry]:
    """Return the runs' last entries, the newest first, or those just before the entry `before` (its run and seq)."""
    entries = Entry.objects.order_by("-run_id", "-first_seq")
    if before:
        if not (edge := runs.filter(pk=before[0]).only("turn_at", "goes_first").first()):
            return []
        runs = runs.before(edge) | runs.filter(pk=edge.pk)
        entries = entries.exclude(run_id=edge.pk, first_seq__gte=before[1])
    # The entries' index is by run id, so each stretch of runs that went in the order of their ids is one query.
    stretches: list[list[int]] = []
    for pk in runs.values_list("pk", flat=True)[: count + 1]:
        if not stretches or pk > stretches[-1][-1]:
            stretches.append([])
        stretches[-1].append(pk)
    found: list[Entry] = []
    for ids in stretches:
        found += entries.filter(run__in=ids)[: count - len(found)]
    return found


def window(scope: str, pk: int, before: tuple[int, int] | None = None) -> dict[str, object]:
    """Return the newest entries, or those just before the entry `before` (its run and first seq), grouped by run."""
    runs = runs_in(scope, pk)
    # Read before the entries, so that the socket repeats a change rather than misses it.
    after_run = runs.last_sent_first().values_list("pk", flat=True).first() or 0
    unsettled = runs.filter(Q(pk__in=Run.objects.active()) | Q(pk__in=Gate.objects.open().values("runs")))
    cursors = dict(unsettled.filter(pk__lte=after_run).values_list("pk", "last_seq"))
    newest = newest_entries(runs.filter(pk__lte=after_run), ENTRIES_PER_PAGE + 1, before)
    shown = newest[:ENTRIES_PER_PAGE][::-1]
    by_id = _with_footer_facts(runs).in_bulk({entry.run_id for entry in shown})
    return {
        "parts": [
            {"run": by_id[run_id], "entries": list(group), "has_footer": not before or run_id != before[0]}
            for run_id, group in groupby(shown, attrgetter("run_id"))
        ],
        "url": reverse("conversation", args=[scope, pk]),
        "first": shown[0] if len(newest) > len(shown) else None,
        "follow": {"scope": scope, "id": pk, "after_run": after_run, "cursors": cursors},
        "has_worker": Worker.objects.alive().exists(),
    }


@lru_cache(1000)
def _progress(scope: str, pk: int, after_run: int, followed: frozenset[int]) -> "QuerySet[Run, tuple]":
    """Build the query for how far some runs have got. It is cached, since a socket asks it for each frame."""
    wanted = runs_in(scope, pk).filter(Q(pk__gt=after_run) | Q(pk__in=followed))
    return wanted.order_by("pk").values_list("pk", "last_seq", "turn_at", "goes_first", *FOOTER_FIELDS)[:RUNS_PER_PUSH]


@dataclass
class Follower:
    """How far one socket has got. The browser sends it back after a reconnect."""

    scope: str
    id: int
    after_run: int
    cursors: dict[int, int]
    is_behind: bool = False
    _facts: dict[int, object] = field(default_factory=dict)
    _footers: dict[int, object] = field(default_factory=dict)

    @classmethod
    def at(cls, position: JsonObject) -> "Follower":
        cursors = {int(run_id): int(seq) for run_id, seq in position["cursors"].items()}
        return cls(position["scope"], int(position["id"]), int(position["after_run"]), cursors)

    @property
    def position(self) -> dict[str, object]:
        return {"scope": self.scope, "id": self.id, "after_run": self.after_run, "cursors": self.cursors}

    def take_note_of(self, events: QuerySet[Event]) -> bool:
        """Return whether these events may change a footer, which also shows gates, workers, limits and restores."""
        telling = events.filter(type__regex="^(gate_|worker_|harness_|run_|checkpoint_restored)")
        types = set(telling.order_by().values_list("type", flat=True).distinct())
        if "checkpoint_restored" in types:  # It changes runs that have ended, which are no longer followed.
            touched = runs_in(self.scope, self.id).filter(pk__lte=self.after_run).exclude(undo_times=[], restores=[])
            self.cursors = dict(touched.values_list("pk", "last_seq")[: RUNS_PER_PUSH // 2]) | self.cursors
        return bool(types)

    def news(self, recheck_footers: bool) -> list[str]:
        """Render each entry and footer that has changed. A slow reader skips the states in between."""
        rows = list(_progress(self.scope, self.id, self.after_run, frozenset(self.cursors)).all())
        html: list[str] = []
        self.is_behind = len(rows) == RUNS_PER_PUSH and rows[-1][0] > self.after_run
        for pk, last_seq, turn_at, goes_first, *facts in rows:
            self.after_run = max(self.after_run, pk)
            cursor = self.cursors.setdefault(pk, 0)
            changed = Entry.objects.raw(CHANGED_ENTRIES, [pk, cursor, ENTRIES_PER_PUSH])
            entries = list(changed) if last_seq > cursor else []
            facts.append(place := place_of(pk, turn_at, goes_first))
            html += [render_to_string("agents/runs/_entry.html", {"entry": each, "place": place}) for each in entries]
            is_behind = len(entries) == ENTRIES_PER_PUSH
            self.is_behind |= is_behind
            self.cursors[pk] = max([0 if is_behind else last_seq, cursor, *(entry.last_seq for entry in entries)])
            if is_behind and facts[0] != Run.Status.RUNNING:
                self._facts.pop(pk, None)  # Its end is told after its last words.
            elif recheck_footers or self._facts.get(pk) != facts:
                self._facts[pk] = facts
                html += self._footer(pk)
        return html

    def _footer(self, pk: int) -> list[str]:
        run = _with_footer_facts(Run.objects.all()).get(pk=pk)
        has_worker = run.status != Run.Status.QUEUED or Worker.objects.alive().exists()
        shown = (attrgetter(*FOOTER_FIELDS, "waiting_reason", "place")(run), run.open_gates, has_worker)
        is_new, self._footers[pk] = self._footers.get(pk) != shown, shown
        if not run.is_active and not run.open_gates and self.cursors[pk] >= run.last_seq:
            del self.cursors[pk], self._footers[pk], self._facts[pk]
        elif not run.is_active and not run.open_gates:
            del self._facts[pk]  # It ended just now, and has more to say.
        return (
            [render_to_string("agents/runs/_run_footer.html", {"run": run, "has_worker": has_worker})] if is_new else []
        )
