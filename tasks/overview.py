"""Works out each task's stage and its one entry in the inbox, from one query. Every page, route and client uses it."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import NamedTuple

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BigIntegerField, Case, Exists, F, Model, OuterRef, Q, QuerySet, Value, When
from django.db.models.functions import Cast
from django.http import HttpRequest

from tasks import inbox
from tasks.inbox import GATES, KINDS, Entry, Kind
from tasks.models import Dismissal, Status, Task
from tasks.stages import ACTIVITIES, BUSY, LABELS, LANDED_IF, SIGNS_OF_WORK, STAGE_OF_STATUS, Stage

PLACES = {stage: place for place, stage in enumerate([*Stage.values, ""])}
MOST_IDS_LISTED = 1000


class Fact(NamedTuple):
    """A row that an inbox kind or an activity has found. An activity's has no `kind`."""

    kind: str
    pk: int
    task_id: int | None
    stage: str
    is_dismissed: bool

    @property
    def precedence(self) -> tuple[int, ...]:
        """What was dismissed gives way to anything else that is under way or waits for a person."""
        is_quiet = not self.stage or (not self.kind and self.stage not in BUSY)
        return is_quiet, self.is_dismissed, PLACES[self.stage], KINDS[self.kind].rank if self.kind else 0, -self.pk


class Overview:
    """All open work at one moment, read on first use. With `is_whole`, no kind is cut off at what the inbox shows."""

    def __init__(self, is_whole: bool = False) -> None:
        self._most = None if is_whole else inbox.MOST_OF_A_KIND

    @classmethod
    def of(cls, request: HttpRequest) -> "Overview":
        """Return the one that all parts of a page share, so that they agree."""
        return vars(request).setdefault("overview", cls())

    @cached_property
    def facts(self) -> list[Fact]:
        with connection.cursor() as cursor:
            cursor.execute(*_statement(self._most, tuple(kind.varies_with() for kind in KINDS.values())))
            return [Fact(*row) for row in cursor.fetchall()]

    def stages_of(self, statuses: Mapping[int, str]) -> dict[int, str]:
        """Return the stages of tasks, given their statuses by their ids."""
        stages = {pk: STAGE_OF_STATUS.get(status, status) for pk, status in statuses.items()}
        if self._may_have_work(stages):
            if done := [pk for pk, stage in stages.items() if stage == Status.DONE]:
                landed = Task.with_deleted.filter(_has_landed()).order_by()
                landed = landed.filter(pk__in=done) if len(done) <= MOST_IDS_LISTED else landed
                stages |= {pk: Stage.LANDED.value for pk in landed.values_list("pk", flat=True) if pk in stages}
            stages |= {pk: stage for pk, stage in self._stages_of_work.items() if pk in stages}
        return stages

    def set_stages(self, tasks: Collection[Task]) -> None:
        stages = self.stages_of({each.pk: each.status for each in tasks})
        for task in tasks:
            task.stage = stages[task.pk]

    def in_stage(self, stage: str) -> Q:
        """Match the tasks to which `stages_of` gives this stage."""
        at_work = self._stages_of_work
        by_status = Q(status__in=[each for each in Status.values if STAGE_OF_STATUS.get(each, each) == stage])
        if stage in (Stage.LANDED, Status.DONE):
            by_status = _has_landed() if stage == Stage.LANDED else by_status & ~_has_landed()
        return Q(pk__in=[pk for pk, each in at_work.items() if each == stage]) | by_status & ~Q(pk__in=at_work)

    def order(self) -> Case:
        """Return the expression that sorts tasks by their stages."""
        at_work, places = self._stages_of_work, {stage: place for place, stage in enumerate(LABELS)}
        by_status = [When(status=each, then=places[STAGE_OF_STATUS.get(each, each)]) for each in Status.values]
        by_work = [
            When(pk__in=[pk for pk, each in at_work.items() if each == stage], then=places[stage])
            for stage in sorted(set(at_work.values()))
        ]
        return Case(
            When(pk__in=at_work, then=Case(*by_work, default=0)),
            When(_has_landed(), then=places[Stage.LANDED]),
            *by_status,
        )

    @cached_property
    def _by_task(self) -> dict[int | None, list[Fact]]:
        found = defaultdict[int | None, list[Fact]](list)
        for fact in sorted(self.facts, key=lambda each: each.precedence):
            found[fact.task_id].append(fact)
        return found

    @cached_property
    def _stages_of_work(self) -> dict[int, str]:
        return {pk: facts[0].stage for pk, facts in self._by_task.items() if pk and facts[0].stage}

    def _may_have_work(self, task_ids: Collection[int]) -> bool:
        """Spare the big query for tasks that nobody has worked on, as most that the quick commands show are."""
        if "facts" in vars(self) or not 0 < len(task_ids) <= MOST_IDS_LISTED:
            return bool(task_ids)
        listed = ", ".join(str(int(pk)) for pk in task_ids)
        queries = (f"SELECT 1 FROM {model._meta.db_table} WHERE task_id IN ({listed})" for model in SIGNS_OF_WORK)
        with connection.cursor() as cursor:
            return bool(cursor.execute(f"{' UNION ALL '.join(queries)} LIMIT 1").fetchone())

    @cached_property
    def listed(self) -> dict[str, list[int]]:
        """The ids of the rows that the inbox lists, by kind: every gate, and at most one more for each task."""
        found = defaultdict[str, list[int]](list)
        for task_id, facts in self._by_task.items():
            gates = [each for each in facts if each.kind == GATES.name or not task_id]
            for fact in [*gates, *_entry_among([each for each in facts if each.kind != GATES.name] if task_id else [])]:
                if fact.kind and not fact.is_dismissed:
                    found[fact.kind].append(fact.pk)
        return found

    @property
    def count(self) -> int:
        return sum(len(ids[: self._most]) for ids in self.listed.values())

    def sections(self) -> list[tuple[Kind, list[Entry]]]:
        kinds = sorted((KINDS[name] for name in self.listed), key=lambda kind: kind.rank)
        sections = [(kind, entries) for kind in kinds if (entries := kind.entries(self.listed[kind.name]))]
        self.set_stages([entry.task for _kind, entries in sections for entry in entries if entry.task])
        return sections

    def is_held_up_by(self, task: Task, kind: str) -> bool:
        """Return whether this kind sets the task's stage, or will once its gates are answered."""
        facts = (each for each in self._by_task.get(task.pk, []) if each.kind != GATES.name)
        return next((each.kind == kind for each in facts), False)

    def cause_of(self, task: Task) -> tuple[Kind, Entry] | None:
        """Return what has put the task in its stage, if that waits for a person. It may have been dismissed."""
        facts = self._by_task.get(task.pk, []) if self._may_have_work([task.pk]) else []
        if (fact := next(iter(facts), None)) and fact.stage:
            kind, pk = KINDS.get(fact.kind), fact.pk
        else:  # It may be past those that are listed.
            kind, pk = KINDS["approval"] if task.status == Status.IN_REVIEW else None, task.pk
        return next(((kind, entry) for entry in kind.entries([pk])), None) if kind else None


def _has_landed() -> Q:
    return Q(status=Status.DONE) & reduce(or_, (landed() for landed in LANDED_IF))


def _entry_among(facts: list[Fact]) -> list[Fact]:
    """Choose a task's entry: that of its stage, or else a suggestion. A busy task has none."""
    if not facts or facts[0].stage in BUSY:
        return []
    suggestions = (each for each in facts if not each.stage)
    return [each for each in (facts[0], *suggestions) if each.kind and not each.is_dismissed][:1]


@lru_cache(4)
def _statement(most: int | None, _inputs: Hashable) -> tuple[str, list[str | int]]:
    """Join every kind's query into one. It is kept, since the ORM takes ten times as long to write it as it runs."""
    parts, values = [], list[str | int]()
    for number, rows in enumerate(_queries(most)):
        with contextlib.suppress(EmptyResultSet):
            sql, own = rows.query.sql_with_params()
            parts.append(f"SELECT * FROM ({sql}) AS found_{number}")
            values += own
    return " UNION ALL ".join(parts), values


def _queries(most: int | None) -> Iterator[QuerySet[Model, object]]:
    for kind in KINDS.values():
        dismissed = Exists(Dismissal.objects.filter(kind=kind.name, object_id=OuterRef("pk")))
        task = F(kind.task_field) if kind.task_field else Cast(Value(None), BigIntegerField())
        stage = Value(str(kind.stage)) if isinstance(kind.stage, str) else kind.stage
        if kind.stage and not kind.may_be_many:  # One that is dismissed still sets its task's stage.
            yield kind.rows().order_by().values_list(Value(kind.name), "pk", task, stage, dismissed)
        else:
            yield kind.undismissed().values_list(Value(kind.name), "pk", task, stage, Value(False))[:most]
    for each in ACTIVITIES:
        columns = (Value(""), "pk", F(each.task_field), Value(each.stage.value), Value(False))
        yield each.rows().order_by().values_list(*columns)
