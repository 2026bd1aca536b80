"""Builds the review queue's rows from the store's reports, GitHub's answers and the tracked items."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TypedDict, cast

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.workflows.models import Visit
from items.models import Association, Item, Source
from items.models.item import PULL_REQUEST
from items.references import github_host
from reviews.review_queue import lookups
from reviews.review_queue.models import PullRequest
from reviews.review_queue.readiness import light_of, reasons_of
from reviews.review_queue.scan import Policy
from reviews.store import index
from reviews.store.layout import key_of
from reviews.store.reports import Stored, is_same_commit
from tasks.lib.errors import NotFound

FACTS = ("title", "author", "state", "draft", "head_sha", "head_branch", "base_branch", "labels", "created_at")
NO_FACTS: dict[str, object] = {
    **dict.fromkeys((*FACTS, "review_decision", "last_comment_by"), ""),
    "draft": False,
    "labels": [],
    "created_at": None,
    "last_comment_at": None,
}
OF_ITEM = {
    "title": "source_title",
    "draft": "metadata__is_draft",
    "head_branch": "metadata__branch",
    "base_branch": "metadata__base",
}
UNREVIEWED = Stored()


class Facts(TypedDict):
    title: str
    author: str
    state: str
    draft: bool
    head_sha: str
    head_branch: str
    base_branch: str
    labels: list[str]
    created_at: datetime | None
    review_decision: str
    last_comment_at: datetime | None
    last_comment_by: str


class TrackedItem(TypedDict):
    """The values of a pull request's item. Like GitHub's answer, it also has the `FACTS` that it knows."""

    pk: int
    external_id: str
    number: int
    fetched_at: datetime | None


@dataclass
class Row:
    repository: str
    number: int
    host: str
    stored: Stored = field(default_factory=lambda: UNREVIEWED)
    known: lookups.Answer | None = None
    item: TrackedItem | None = None
    request_source: str = ""
    has_feedback: bool = False
    # The steps that our own workflow is at, and since when.
    running: dict[str, datetime] = field(default_factory=dict)
    task_ids: list[int] = field(default_factory=list)

    @cached_property
    def facts(self) -> Facts:
        """The merged facts. GitHub's answer wins over the item, unless that is newer, and the item over the store."""
        sources: list[Mapping[str, object]] = [each for each in (self.item, self.known) if each]
        if self.item and self.known and self.item["fetched_at"]:
            is_item_later = self.known["error"] or (
                self.known["checked_at"] and self.item["fetched_at"] > self.known["checked_at"]
            )
            sources = sources[::-1] if is_item_later else sources
        told = {name: each[name] for each in sources for name in FACTS if each[name] not in ("", None)}
        return cast(Facts, NO_FACTS | self.stored.view | told)

    @property
    def key(self) -> str:
        return key_of(self.repository, self.number)

    @property
    def name(self) -> str:
        return f"{self.repository}#{self.number}"

    @property
    def url(self) -> str:
        return (
            f"https://{self.host}/{self.repository}/pull/{self.number}"
            if lookups.ON_GITHUB.fullmatch(self.repository)
            else ""
        )

    @property
    def is_closed(self) -> bool:
        return self.facts["state"] in ("CLOSED", "MERGED")

    @property
    def is_awaited(self) -> bool:
        """Whether GitHub has not answered yet, or so long ago that the pull request may have moved on."""
        if not (checked_at := self.known and self.known["checked_at"]):
            return bool(self.url)
        return not self.is_closed and timezone.now() - checked_at > 2 * lookups.FRESH

    @property
    def github_error(self) -> str:
        return self.known["error"] if self.known else ""

    @property
    def owner(self) -> str:
        return self.repository.rpartition("/")[0]

    @property
    def has_head_moved(self) -> bool:
        head = self.facts["head_sha"]
        return bool(head and self.stored.steps) and not is_same_commit(head.lower(), self.stored.head_commit)

    @cached_property
    def readiness(self) -> str:
        return light_of(self.stored, self.facts["draft"], self.has_head_moved)

    @cached_property
    def reasons(self) -> list[str]:
        return reasons_of(self.stored, self.facts["draft"], self.facts["head_sha"] if self.has_head_moved else "")

    @property
    def status(self) -> str:
        return (
            "unreviewed"
            if self.stored is UNREVIEWED
            else "needs-review"
            if self.stored.stale_steps or self.has_head_moved
            else "ready"
        )

    @property
    def in_progress(self) -> dict[str, dict[str, object]]:
        head = self.facts["head_sha"].lower() or self.stored.head_commit
        markers = [*self.stored.markers, *((step, head, at) for step, at in self.running.items())]
        return {
            step: {"sha": sha, "started_at": at} for step, sha, at in markers if not head or is_same_commit(sha, head)
        }


def queue(store: index.Index, task_id: int | None = None, also: tuple[str, int] | None = None) -> list[Row]:
    """List the rows by repository, newest first. With a task, list just its pull requests, reviewed or not."""
    host = github_host()
    known = {
        each["key"]: cast(lookups.Answer, each)
        for each in PullRequest.objects.order_by().values("key", "error", "wanted_at", "checked_at", *FACTS)
    }
    items = _items(task_id)
    rows = [
        Row(each.folder.repository, each.folder.number, host, each.stored, has_feedback=bool(each.feedback))
        for each in store.entries.values()
    ]
    requests = {
        key: (name, number, source)
        for key, name, number, source in Policy.current()
        .listed()
        .values_list("key", "repository", "number", "request_source")
    }
    tracked = {key: (each["external_id"].partition("#")[0], each["number"]) for key, each in items.items()}
    asked = {key: each[:2] for key, each in requests.items()}
    _give_owners(rows, asked | tracked)
    stored = {row.key for row in rows}
    others = tracked if task_id else ({key_of(*also): also} if also else {}) | asked
    rows += [Row(name, number, host) for key, (name, number) in others.items() if key not in stored]
    tasks, running = _task_ids(items), _running()
    for row in rows:
        key = row.key
        row.known, row.item, row.task_ids = known.get(key), items.get(key), tasks.get(key, [])
        row.running = running.get(key, {})
        row.request_source = requests[key][2] if key in requests else ""
    return sorted(
        (row for row in rows if row.item or not task_id), key=lambda row: (row.repository.lower(), -row.number)
    )


def find_row(repository: str, number: int) -> Row:
    """Return a pull request's row. One that is on GitHub has a row even if nothing is known of it yet."""
    also = (repository, number) if lookups.ON_GITHUB.fullmatch(repository) and 0 < number < 10**9 else None
    if row := next((row for row in queue(index.current(), also=also) if row.key == key_of(repository, number)), None):
        return row
    raise NotFound(_("There is no pull request %(name)s#%(number)s.") % {"name": repository, "number": number})


def counts_of(rows: list[Row]) -> dict[str, int]:
    lights = Counter(row.readiness for row in rows)
    return {"total": len(rows), "ready": lights["green"], "blocked": lights["red"]}


def ask_github(rows: Iterable[Row], is_forced: bool = False) -> list[str]:
    """Queue look-ups, in the order given, for the rows whose last answer is old."""
    now = timezone.now()
    return lookups.want((row.repository, row.number) for row in rows if lookups.is_due(row.known, now, is_forced))


def shown_first(shown: list[Row], every: list[Row]) -> list[Row]:
    """Choose the rows to ask GitHub about: those shown, then the green ones, which could be counted wrongly."""
    return [*shown, *(row for row in every if row.readiness == "green" and not row.is_closed)]


def add_last_comments(rows: list[Row]) -> None:
    """Add each row's last comment from its tracked item. Items are too heavy to read for the whole queue."""
    by_item = {row.item["pk"]: row for row in rows if row.item}
    for pk, messages in Item.objects.filter(pk__in=list(by_item)[:1000]).values_list("pk", "messages"):
        facts = by_item[pk].facts
        if messages and (
            not facts["last_comment_at"] or datetime.fromisoformat(messages[-1]["at"]) > facts["last_comment_at"]
        ):
            facts |= {
                "last_comment_at": datetime.fromisoformat(messages[-1]["at"]),
                "last_comment_by": messages[-1]["author"],
            }


def _items(task_id: int | None) -> dict[str, TrackedItem]:
    items = Item.objects.filter(source=Source.GITHUB, kind=PULL_REQUEST).order_by()
    if task_id:
        items = items.filter(pk__in=Association.objects.live().filter(task=task_id).values("item"))
    facts = {name: F(OF_ITEM.get(name, f"metadata__{name}")) for name in FACTS if name not in ("state", "created_at")}
    rows = items.values("pk", "external_id", "state", "fetched_at", "began_at", number=F("metadata__number"), **facts)
    return {
        each["external_id"].lower(): cast(TrackedItem, {**each, "created_at": each["began_at"], **_as_texts(each)})
        for each in rows
    }


def _as_texts(item: Mapping[str, object]) -> dict[str, str]:
    """Return an item's names as strings, since SQLite reads a JSON text of digits back as a number."""
    return {
        name: str(item[name]) for name in ("author", "head_sha", "head_branch", "base_branch") if item[name] is not None
    }


def _task_ids(items: dict[str, TrackedItem]) -> dict[str, list[int]]:
    """Return the ids of each pull request's tasks, the open ones first."""
    keys, found = {each["pk"]: key for key, each in items.items()}, defaultdict(list)
    links = Association.objects.live().filter(item__source=Source.GITHUB, item__kind=PULL_REQUEST)
    for item_id, task_id in links.order_by("task__resolution", "-is_origin", "-id").values_list("item", "task"):
        found[keys.get(item_id, "")].append(task_id)
    return found


def _running() -> dict[str, dict[str, datetime]]:
    visits = Visit.objects.live().filter(enrollment__item__isnull=False, status=Visit.Status.RUNNING)
    found: dict[str, dict[str, datetime]] = defaultdict(dict)
    names = dict(visits.values_list("pk", "enrollment__item__external_id")[:500])
    for visit in visits.select_related("enrollment").filter(pk__in=names):
        following = [visit.enrollment.definition.steps.get(name) for name in visit.step.next.values()]
        for step in [each.arguments["report"] for each in following if each and each.text == "pr-report"]:
            found[names[visit.pk].lower()][step] = visit.began_at or visit.created_at
    return found


def _give_owners(rows: list[Row], named: dict[str, tuple[str, int]]) -> None:
    """Add the owner to each row whose folder names none: from its saved view, else from the one known match."""
    if ownerless := [row for row in rows if "/" not in row.repository]:
        owners = defaultdict(list)
        for key, (repository, _number) in named.items():
            owners[key.partition("/")[2]].append(repository)
        for row in ownerless:
            named_in_it = row.stored.view.get("named_repository", "")
            if named_in_it.partition("/")[2].lower() == row.repository.lower():
                row.repository = named_in_it
            elif len(owners[row.key]) == 1:
                row.repository = owners[row.key][0]
