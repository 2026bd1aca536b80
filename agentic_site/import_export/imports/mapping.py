"""Turns a draft into rows that follow the rules of our models. It writes nothing."""

import hashlib
import json
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import cache

from django.core.exceptions import ValidationError
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agentic_site.import_export.choices import Fatal
from agentic_site.import_export.dates import Calendar
from agentic_site.import_export.drafts import Draft, Reading, escaped, text_of
from agentic_site.import_export.readers.files import require_shallow
from agentic_site.import_export.tables import Field, Model, Row, stored_fields
from agentic_site.import_export.words import PRIORITIES, STATUSES, meaning_of
from tasks.lib.errors import Invalid, explain
from tasks.lib.provenance import Actor
from tasks.models import Check, Comment, Dependency, Person, Tag, Task
from tasks.models.task import CLOSED
from tasks.services.checks import MAX_CHECKS
from tasks.services.fields import MAX_TAGS

DIGESTED = [each.name for each in fields(Draft) if each.name not in ("where", "updated")]
TITLE_LENGTH = 300
TAG_LENGTH = 50


@dataclass(slots=True)
class Mapped:
    draft: Draft
    digest: str
    status: str
    task: Row
    checks: list[Row]
    comments: list[Row]


def storable(value: object) -> bytes:
    try:
        text = json.dumps(value, ensure_ascii=False, default=str)
        if "\\u0000" not in text.replace("\\\\", ""):
            return text.encode()
    except UnicodeEncodeError:
        pass
    raise Invalid(_("It holds a NUL character or half of a surrogate pair."))


def digest_of(draft: Draft) -> str:
    require_shallow(draft.metadata)
    return hashlib.sha256(storable([getattr(draft, name) for name in DIGESTED])).hexdigest()[:16]


def require_valid(model: Model, row: Row) -> Row:
    """Check a row by its fields' validators and choices, without the cost of a model instance."""
    rules = _rules(model)
    for name, value in row.items():
        if value and name in rules:
            field, choices = rules[name]
            try:
                if choices and value not in choices:
                    raise ValidationError(field.error_messages["invalid_choice"], params={"value": value})
                for validator in field.validators:
                    validator(value)
            except ValidationError as error:
                raise Invalid(explain(ValidationError({f"{model._meta.verbose_name} {field.name}": error}))) from None
    return row


@cache
def _rules(model: Model) -> dict[str, tuple[Field, list[object]]]:
    ruled = [field for field in stored_fields(model) if not field.is_relation and (field.validators or field.choices)]
    return {field.attname: (field, [value for value, _label in field.flatchoices]) for field in ruled}


class Mapper:
    def __init__(self, reading: Reading, calendar: Calendar, now: datetime) -> None:
        self.reading, self.calendar, self.now = reading, calendar, now
        self._unknown: set[tuple[str, str]] = set()

    def map(self, draft: Draft, digest: str) -> Mapped:
        title, description = " ".join(draft.title.split()), draft.description
        if not title:
            raise Invalid(_("Give the task a title."))
        if len(title) > TITLE_LENGTH:
            title, description = Truncator(title).chars(TITLE_LENGTH), f"{draft.title}\n\n{description}".strip()
            self.reading.note(draft.where, _("Shortened the title; the description has all of it."))
        status = self._word(draft, "status", STATUSES, "open")
        known_since = self._date(draft, "created", draft.created)
        created = known_since or self.now
        updated = self._date(draft, "updated", draft.updated) or created
        created = known_since or min(created, updated)
        started = self._date(draft, "started", draft.started)
        started = started or (updated if status in ("in_progress", "in_review") else None)
        self._keep_tags_that_fit(draft)
        if len(draft.checks) > MAX_CHECKS:
            raise Invalid(_("A task has at most 200 checks; split it."))
        for name in (*draft.people, *draft.requesters):
            require_valid(Person, {"name": name})
        for reason in draft.waits_on.values():
            require_valid(Dependency, {"reason": reason})
        task = {
            "title": title,
            "description": description,
            "priority": self._word(draft, "priority", PRIORITIES, "medium"),
            "deadline": self._date(draft, "deadline", draft.deadline, known_since),
            "metadata": draft.metadata,
            "summary": draft.summary,
            "next_steps": draft.next_steps,
            "context_updated_at": updated if draft.summary else None,
            "resolution": status if status in CLOSED else "",
            "held": draft.held,
            "submitted_at": updated if status == "in_review" else None,
            "started_at": None if status == "open" else started,
            "created_at": created,
            "updated_at": updated,
        }
        checks = [self._check(each, updated, status in CLOSED) for each in draft.checks]
        comments = [self._comment(draft, each, updated) for each in draft.comments if text_of(each.get("text"))]
        return Mapped(draft, digest, status, require_valid(Task, task), checks, comments)

    def _date(self, draft: Draft, name: str, written: str, created: datetime | None = None) -> datetime | None:
        """Read a date. What is none, or says that something has happened in the future, goes to the metadata."""
        try:
            time = self.calendar.deadline(written, created) if name == "deadline" else self.calendar.past(written)
        except Fatal:
            raise
        except Invalid:
            time, cause = None, _("The %(name)s “%(written)s” cannot be read as one date, so it is kept in metadata.")
        else:
            if not time or name == "deadline":
                return time
            if time <= self.now + timedelta(days=1):  # Today, or in another time zone.
                return min(time, self.now)
            time, cause = None, _("The %(name)s “%(written)s” is in the future, so it is kept in metadata.")
        draft.metadata[name] = written
        if (name, written) not in self._unknown:
            self._unknown.add((name, written))
            self.reading.note(
                draft.where, cause % {"name": name if name == "deadline" else f"{name} date", "written": written}
            )
        return time

    def _word(self, draft: Draft, name: str, meanings: dict[str, str], default: str) -> str:
        written = getattr(draft, name)
        meaning = meaning_of(written, meanings)
        if written and not meaning:
            draft.metadata[name] = written
            if (name, written) not in self._unknown:
                self._unknown.add((name, written))
                cause = _(
                    "The %(name)s “%(written)s” is unknown, so its tasks are %(default)s and keep it in metadata."
                )
                self.reading.note(draft.where, cause % {"name": name, "written": written, "default": default})
        return meaning or default

    def _keep_tags_that_fit(self, draft: Draft) -> None:
        names = {Tag.key_for(name): Tag.spelling(name) for each in draft.tags for name in each.split(",")}
        draft.tags = [name for name in names.values() if 0 < len(name) <= TAG_LENGTH][:MAX_TAGS]
        if rest := [name for name in names.values() if name and name not in draft.tags]:
            draft.metadata["tags"] = rest
            self.reading.note(draft.where, _("Tags past the 50th, or of over 50 characters, are in metadata."))

    def _check(self, check: Row, at: datetime, is_closed: bool) -> Row:
        command = text_of(check.get("command"))
        is_met = check.get("met") is True and (is_closed or not command)
        row = {
            "text": " ".join(text_of(check.get("text")).split()),
            "kind": text_of(check.get("kind")) or "criterion",
            "command": command,
            "evidence": text_of(check.get("evidence")),
            "met_at": at if is_met else None,
            "met_by": Actor.SYSTEM.value if is_met else "",
            "actor": text_of(check.get("actor")) or Actor.HUMAN.value,
        }
        if not row["text"]:
            raise Invalid(_("Write what the check is."))
        return require_valid(Check, row)

    def _comment(self, draft: Draft, comment: Row, at: datetime) -> Row:
        text, author = text_of(comment["text"]), text_of(comment.get("author"))
        row = {
            "text": f"**{escaped(author)}:**\n\n{text}" if author else text,
            "actor": text_of(comment.get("actor")) or Actor.SYSTEM.value,
            "created_at": self._date(draft, "comment", text_of(comment.get("created"))) or at,
        }
        return require_valid(Comment, row)
