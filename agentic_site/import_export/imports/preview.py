"""Says in words what an import makes of its first tasks and of each column."""

from collections.abc import Iterable
from datetime import datetime

from django.utils import formats, timezone
from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Layout, Meaning
from agentic_site.import_export.imports.mapping import Mapped
from tasks.models import Priority, Status


def described(new: Mapped) -> dict[str, str]:
    more = {"deadline": _day(new.task["deadline"]), "people": " · ".join(new.draft.people)}
    return {"title": new.task["title"], "status": new.status} | {name: text for name, text in more.items() if text}


def describe_columns(layout: Layout, new: Iterable[Mapped]) -> None:
    """Add to each column what its first cell became."""
    rows = {column["where"] for column in layout.get("columns", [])}
    by_row = {each.draft.where: each for each in new if each.draft.where in rows}
    for column in layout.get("columns", []):
        if task := by_row.get(column["where"]):
            column["read"] = _value(task, column["meaning"])


def _value(new: Mapped, meaning: str) -> str:
    match meaning:
        case Meaning.DEADLINE | Meaning.CREATED | Meaning.UPDATED | Meaning.STARTED:
            time = new.task[meaning if meaning == Meaning.DEADLINE else f"{meaning}_at"]
            return _("No date") if meaning in new.draft.metadata else _day(time)
        case Meaning.STATUS | Meaning.DONE | Meaning.CANCELLED | Meaning.HELD:
            return str(Status(new.status).label)
        case Meaning.PRIORITY:
            return str(Priority(new.task["priority"]).label)
        case Meaning.PEOPLE | Meaning.PERSON:
            return _listed(new.draft.people)
        case Meaning.REQUESTERS | Meaning.REQUESTER:
            return _listed(new.draft.requesters)
        case Meaning.TAGS:
            return _listed(new.draft.tags)
    return ""


def _listed(names: list[str]) -> str:
    return " + ".join(f"“{name}”" for name in names)[:200]


def _day(time: datetime | None) -> str:
    return formats.date_format(timezone.localtime(time), _("j M Y")) if time else ""
