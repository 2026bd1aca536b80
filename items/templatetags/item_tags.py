from django import template
from django.utils.safestring import SafeString

from items.models.item import COMMIT, HEAVY, ISSUE, PULL_REQUEST, Item, Source
from tasks.models import Person
from tasks.templatetags.ui import icon

register = template.Library()

SOURCE_ICONS: dict[str, str] = {
    Source.GITHUB: "circle-dot",
    Source.SLACK: "hash",
    Source.DRIVE: "file-text",
    Source.URL: "globe",
    Source.NOTE: "sticky-note",
    Source.FILE: "file",
    Source.RESEARCH: "telescope",
    Source.DOCS: "book-open",
}
GITHUB_ICONS = {
    (ISSUE, "CLOSED"): "circle-check",
    (PULL_REQUEST, ""): "git-pull-request",
    (PULL_REQUEST, "MERGED"): "git-merge",
    (PULL_REQUEST, "CLOSED"): "git-pull-request-closed",
    (COMMIT, ""): "git-commit-horizontal",
}
COLOURS = {"OPEN": "success", "MERGED": "accent", "CLOSED": "muted"}


@register.simple_tag
def source_icon(source: str) -> SafeString:
    return icon(SOURCE_ICONS[source])


@register.simple_tag
def item_icon(item: Item) -> SafeString:
    name = GITHUB_ICONS.get((item.kind, item.state.replace("OPEN", ""))) if item.source == Source.GITHUB else None
    label = ", ".join(filter(None, [item.label, item.state.lower()]))
    return icon(name or SOURCE_ICONS[item.source], COLOURS.get(item.state, ""), label)


@register.inclusion_tag("items/_of_person.html")
def person_items(person: Person) -> dict[str, object]:
    links = person.participations.live().select_related("item").defer(*(f"item__{name}" for name in HEAVY))
    return {"person": person, "links": links.order_by("-pk")[:20]}
