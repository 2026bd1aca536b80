"""Lists what needs a person. Each app declares its `Kind`s, and entries are derived on each read, not stored."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import Case, Expression, Model, Q, QuerySet, Value, When
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from tasks.lib.errors import Invalid
from tasks.lib.json_types import JsonObject
from tasks.lib.translatable import StrOrPromise
from tasks.models import Dismissal, Gate, Status, Task
from tasks.parsing.choices import one_of
from tasks.services.timeline import record
from tasks.stages import Stage

KINDS: dict[str, "Kind"] = {}
MOST_OF_A_KIND = 100
# The type of an event that only makes pages look again. The Activity page leaves it out.
CHANGED = "stages_changed"


@dataclass
class Action:
    """A button or link on an inbox entry."""

    id: str
    kind: str
    label: str
    # The page's form: where it posts to, and what. With no `values` at all, it is a link.
    url: str
    values: JsonObject | None = field(default_factory=dict)
    # What a script needs to do the same through the API.
    ids: JsonObject = field(default_factory=dict)


@dataclass
class Entry:
    task: Task | None
    reason: str
    actions: list[Action]
    url: str = ""
    # The heading of an entry that has no task.
    title: str = ""
    # The row that the entry is about. `Kind.entries` sets it.
    row: Any = None


@dataclass(frozen=True)
class Kind:
    """A sort of inbox entry, with the query that finds them. Making one registers it."""

    name: str
    label: StrOrPromise
    # Lower comes first. Kinds from 100 on are suggestions.
    rank: int
    # The query must be the same at each call: it cannot hold the time.
    rows: Callable[[], QuerySet[Model]]
    describe: Callable[..., Entry]
    # How a row names its task, if it has one, and the stage that this puts the task in. See `tasks/overview.py`.
    task_field: str = ""
    stage: str | Expression = ""
    is_dismissible: bool = True
    # It has a stage, but its rows grow with the tracker and not with the open work.
    may_be_many: bool = False
    # What the query depends on, such as a setting.
    varies_with: Callable[[], Hashable] = tuple
    # Brings its rows up to date before they are listed, where they mirror something else.
    refresh: Callable[[], object] = tuple

    def __post_init__(self) -> None:
        KINDS[self.name] = self

    def undismissed(self) -> QuerySet[Model]:
        dismissed = Dismissal.objects.filter(kind=self.name).values("object_id")
        return self.rows().exclude(pk__in=dismissed) if self.is_dismissible else self.rows()

    def entries(self, ids: Collection[int]) -> list[Entry]:
        entries = []
        for row in self.rows().filter(pk__in=ids)[:MOST_OF_A_KIND]:
            entries.append(self.describe(row))
            entries[-1].row = row
        return entries


def refresh() -> None:
    """Have the kinds that mirror git or files look at those."""
    for kind in KINDS.values():
        kind.refresh()


@transaction.atomic
def dismiss(kind: str, object_id: int, undo: bool = False) -> None:
    kind = one_of([each.name for each in KINDS.values() if each.is_dismissible], kind, _("Kind"))
    if not 0 < object_id < 2**63:
        raise Invalid(_("Give the entry’s id, as the inbox lists it."))
    if undo:
        Dismissal.objects.filter(kind=kind, object_id=object_id).delete()
    else:
        Dismissal.objects.get_or_create(kind=kind, object_id=object_id)
    message = _("Brought back an entry of “%(kind)s”") if undo else _("Dismissed an entry of “%(kind)s”")
    record("inbox_changed", message % {"kind": KINDS[kind].label})


def _question(gate: Gate) -> Entry:
    url = reverse("gate_answer", args=[gate.pk])
    yes: dict[str, str] = {Gate.Kind.QUESTION: _("Answer"), Gate.Kind.PARKED: _("Resume")}
    answers = {
        "approve": _("Approve") if "lands" in gate.detail else yes.get(gate.kind, _("Approve")),
        "reject": _("Reject"),
    }
    actions = [
        Action(f"{verb}:{gate.pk}", f"{verb}_gate", label, url, ids={"gate_id": gate.pk})
        for verb, label in answers.items()
    ]
    if unticked := gate.detail.get("unticked"):
        ids = {"gate_id": gate.pk, "tick": [each["id"] for each in unticked]}
        actions[0] = Action(f"tick:{gate.pk}", "tick_and_approve_gate", _("Tick and approve"), url, ids=ids)
    return Entry(gate.task, gate.title, actions, gate.get_absolute_url())


def going_through_checks(task_id: int) -> Action:
    url = f"{reverse('task', args=[task_id])}?tab=checks"
    return Action("checks", "open_checks", _("Go through the checks"), url, None)


def submission(task: Task) -> Entry:
    facts, url = {"met": task.met_count, "all": task.check_count}, f"{task.get_absolute_url()}?tab=checks"
    if task.met_count < task.check_count:
        return Entry(
            task,
            _("It was handed in with %(met)s of %(all)s checks met.") % facts,
            [going_through_checks(task.pk)],
            url,
        )
    approve = Action("approve", "approve_task", _("Approve"), reverse("task_approve", args=[task.pk]))
    return Entry(task, _("All of its checks are met.") if task.check_count else _("It was handed in."), [approve], url)


GATES = Kind(
    "gate",
    gettext_lazy("Questions"),
    10,
    lambda: Gate.objects.open().select_related("task"),
    _question,
    "task",
    Case(
        When(Q(detail__has_key="sends_back") | Q(detail__has_key="lands"), then=Value(Stage.READY_TO_REVIEW.value)),
        When(kind=Gate.Kind.PARKED, then=Value(Stage.PARKED.value)),
        default=Value(Stage.ASKING.value),
    ),
    is_dismissible=False,
)
Kind(
    "approval",
    gettext_lazy("Awaiting your approval"),
    20,
    lambda: Task.objects.filter(status=Status.IN_REVIEW).defer("description"),
    submission,
    "pk",
    Stage.READY_TO_REVIEW,
    may_be_many=True,
    is_dismissible=False,
)
