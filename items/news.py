"""Works out what is new in a task's items since its summary was written, or else since it was made."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from items.models.item import PULL_REQUEST, Item, Source
from tasks.lib.json_types import JsonObject
from tasks.models import Task

EVENTS = ("item_added", "item_fetched", "item_changed")
MOST_EVENTS = 500


class ItemNews(NamedTuple):
    item: Item
    words: list[str]
    # The item's page, at its first new message if it has any.
    url: str


def between(before: JsonObject, item: Item) -> JsonObject:
    """Return what a fetch has changed in an item. A new name or label is no news."""
    known = {each["id"]: each["text"] for each in before["messages"]}
    new = [each for each in item.messages if each["id"] not in known]
    reviews = sum(each["id"].startswith("review-") for each in new)
    earlier_ci, ci = (each.get("ci", {}).get("state") for each in (before["metadata"], item.metadata))
    found = {
        "replies" if item.source == Source.SLACK else "comments": len(new) - reviews,
        "reviews": reviews,
        "has_commits": item.metadata.get("head_sha") != before["metadata"].get("head_sha"),
        "is_ready": before["metadata"].get("is_draft") and not item.metadata.get("is_draft"),
        "ci": ci not in (earlier_ci, "pending") and ci,
        "is_edited": item.content != before["content"]
        or any(known.get(each["id"], each["text"]) != each["text"] for each in item.messages),
        "state": item.state != before["state"] and [item.kind, before["state"], item.state],
    }
    return {name: value for name, value in found.items() if value}


def news_of(task: Task, only_changes: bool = False) -> list[str]:
    """Return a task's news in words, such as “3 replies” and “the pull request merged”."""
    return in_words(_by_item(task, only_changes).values())


def news_by_item(task: Task) -> list[ItemNews]:
    """Return a task's news for each item that has some, with where to read it."""
    found = _by_item(task, only_changes=False)
    items = Item.objects.defer("content", "messages", "sync").in_bulk(found)
    news = []
    for pk, facts in found.items():
        if pk in items and (words := in_words([facts])):
            count = sum(facts.get(name, 0) for name in ("replies", "comments", "reviews"))
            news.append(ItemNews(items[pk], words, items[pk].get_absolute_url() + (f"?new={count}#new" * bool(count))))
    return news


def _by_item(task: Task, only_changes: bool) -> dict[int, JsonObject]:
    types = EVENTS[2:] if only_changes or not task.context_updated_at else EVENTS
    events = task.events.filter(type__in=types, created_at__gt=task.context_updated_at or task.created_at)
    rows = list(events.values_list("data", flat=True)[:MOST_EVENTS])
    linked = set(task.associations.live().values_list("item_id", flat=True)) if rows else set()
    by_item: dict[int, JsonObject] = {}
    for data in reversed([each for each in rows if each["item_id"] in linked]):
        _add(by_item.setdefault(data["item_id"], {}), data.get("news", {"is_new": True}))
    return by_item


def in_words(by_item: Iterable[JsonObject]) -> list[str]:
    counts: Counter[str] = Counter()
    states = []
    for found in by_item:
        counts.update({name: int(value) for name, value in found.items() if name not in ("state", "ci")})
        if (state := found.get("state")) and state[1] != state[2]:
            states.append(_state_in_words(state[0], state[2]))
        if found.get("ci"):
            verdicts = {"failed": _("CI failed"), "passed": _("CI passed")}
            states.append(verdicts.get(found["ci"], _("CI unknown")))
    phrases = {
        "replies": ngettext("%(count)s reply", "%(count)s replies", counts["replies"]),
        "comments": ngettext("%(count)s comment", "%(count)s comments", counts["comments"]),
        "reviews": ngettext("%(count)s review", "%(count)s reviews", counts["reviews"]),
        "has_commits": _("new commits"),
        "is_ready": _("ready for review"),
        "is_edited": ngettext("%(count)s item edited", "%(count)s items edited", counts["is_edited"]),
        "is_new": ngettext("%(count)s new item", "%(count)s new items", counts["is_new"]),
    }
    words = [phrase % {"count": counts[name]} for name, phrase in phrases.items() if counts[name]]
    return words + [each if count == 1 else f"{each} (×{count})" for each, count in Counter(states).items()]


def _add(total: JsonObject, found: JsonObject) -> None:
    for name, value in found.items():
        if name == "state":
            total[name] = [value[0], (total.get(name) or value)[1], value[2]]
        else:
            total[name] = value if value is True or name == "ci" else total.get(name, 0) + value


def _state_in_words(kind: str, state: str) -> str:
    if kind != PULL_REQUEST:
        return _("the issue reopened") if state == "OPEN" else _("the issue closed")
    words = {"MERGED": _("the pull request merged"), "OPEN": _("the pull request reopened")}
    return words.get(state, _("the pull request closed"))
