"""Importing drafts: the tasks of any tracker, into a home that may have its own."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agentic_site.import_export.cards import cards
from agentic_site.import_export.dates import Calendar
from agentic_site.import_export.drafts import Draft, Reading
from agentic_site.import_export.exports.rows import Rows
from agentic_site.import_export.imports.bulk import Progress, batches, insert, last_id, reserve, reserve_next
from agentic_site.import_export.imports.known import exported_from_here, imported_before
from agentic_site.import_export.imports.links import deeper_than, in_order
from agentic_site.import_export.imports.mapping import Mapped, Mapper, digest_of, require_valid
from agentic_site.import_export.imports.preview import describe_columns, described
from agentic_site.import_export.imports.publish import MAX_ID, SAMPLE, STAGED
from agentic_site.import_export.models import HeldCommand, Import, Origin
from agentic_site.import_export.readers.files import at
from agentic_site.import_export.readers.own import TRACKER as OWN
from agentic_site.import_export.readers.own import draft_of_card
from agentic_site.import_export.tables import Model, Row
from tasks.lib.errors import Invalid
from tasks.models import Check, Comment, Dependency, Event, Involvement, Person, Tag, Task, TaskRepository
from tasks.services.fields import MAX_DEPTH, tag_named
from tasks.services.people import EMAIL, known_as, store_person


class TaskImport:
    """An import of drafts. The constructor checks everything, and only `stage` writes tasks."""

    def __init__(self, record: Import, reading: Reading) -> None:
        self.record, self.reading = record, reading
        dates = (text for each in reading.drafts for text in (each.deadline, each.created, each.updated, each.started))
        self.calendar = Calendar(dates, record.dates, reading.choices.get("year", ""))
        # Our own export comes in whole or not at all. Nothing but damage makes a part of it unreadable.
        self._one_record = at if reading.tracker == OWN else reading.one_record
        self.drafts, digests = self._distinct()
        self.known = imported_before(record, reading.tracker, list(self.drafts.values()))
        if reading.tracker in (OWN, "CSV"):
            self._find_own_tasks()
        try:
            self.new = self._mapped(digests)
        finally:
            reading.layout["dates"] = self.calendar.order
            reading.layout["has_numeric_dates"] = self.calendar.has_numeric_dates
            reading.layout["has_yearless_dates"] = self.calendar.has_yearless_dates
        if not self.drafts and reading.left_out:
            raise Invalid(reading.first_fault)
        self._drop_dangling_links()
        self._cut_cycles()
        self._hold_the_blocked()
        describe_columns(reading.layout, self.new.values())

    def report(self) -> Row:
        new = self.new.values()
        counts = {
            "tasks": len(new),
            "subtasks": sum(bool(each.draft.parent) for each in new),
            "dependencies": sum(len(each.draft.waits_on) for each in new),
            "checks": sum(len(each.checks) for each in new),
            "comments": sum(len(each.comments) for each in new),
            "commands": sum(bool(check["command"]) for each in new for check in each.checks),
            "already_here": len(self.drafts) - len(new),
        } | ({"left_out": self.reading.left_out} if self.reading.left_out else {})
        sample = list(map(described, list(new)[:SAMPLE]))
        return {"counts": counts, "sample": sample, "series": self.known.series or self.record.pk}

    def stage(self) -> None:
        ids = {key: pk for key, (pk, _digest) in self.known.tasks.items()} | self._reserve_ids()
        new = [(ids[key], each) for key, each in self.new.items()]
        tags, people = self._tags(), self._people()
        checks = [check | {"task_id": pk} for pk, each in new for check in each.checks]
        commands = []
        for check, pk in zip(checks, reserve_next(self.record, Check, len(checks)), strict=True):
            check["id"] = pk
            if command := check.pop("command"):
                held = {"model": "tasks.Check", "key": str(pk), "label": f"#{check['task_id']} {check['text']}"}
                commands.append(held | {"brought_by_id": self.record.pk, "values": {"command": command}})
        message = _("Imported it from %(tracker)s") % {"tracker": self.reading.tracker}
        repository_id = self.record.repository_id
        tables: dict[Model, list[Row]] = {
            Task: [
                self.new[key].task
                | {"id": ids[key], "parent_id": ids.get(self.drafts[key].parent), "deleted_at": STAGED}
                for key in self.parents_first
            ],
            Check: checks,
            Comment: [comment | {"task_id": pk} for pk, each in new for comment in each.comments],
            Dependency: [
                {"after_id": pk, "before_id": ids[key], "reason": reason}
                for pk, each in new
                for key, reason in each.draft.waits_on.items()
            ],
            Task.tags.through: [{"task_id": pk, "tag_id": tags[name]} for pk, each in new for name in each.draft.tags],
            Involvement: [row | {"task_id": pk} for pk, each in new for row in _involvements(each.draft, people)],
            TaskRepository: [{"task_id": pk, "repository_id": repository_id} for pk, _each in new if repository_id],
            Event: [{"task_id": pk, "type": "created", "message": message} for pk, _each in new],
            Origin: [
                {"task_id": pk, "brought_by_id": self.record.pk, "digest": each.digest}
                | {"key": each.draft.key, "title": each.draft.title}
                for pk, each in new
            ],
            HeldCommand: commands,
        }
        progress = Progress(self.record, 50, sum(map(len, tables.values())))
        for model, rows in tables.items():
            insert(model, rows, progress)

    def _distinct(self) -> tuple[dict[str, Draft], dict[str, str]]:
        drafts, digests, namesakes = dict[str, Draft](), dict[str, str](), Counter[str]()
        for draft in self.reading.drafts:
            with self._one_record(draft.where):
                digest, key = digest_of(draft), draft.key
                if first := drafts.get(key):
                    facts = {"key": key, "where": first.where}
                    if digests[key] == digest:
                        self.reading.note(draft.where, _("Left out a copy of %(where)s.") % facts)
                        continue
                    if self.reading.tracker == OWN:
                        raise Invalid(
                            _("Its id %(key)s is also that of another task (%(where)s); give one a new id.") % facts
                        )
                    self.reading.note(
                        draft.where, _("Its id %(key)s is also that of %(where)s, which links lead to.") % facts
                    )
                    namesakes[key] += 1
                    draft.key = f"{key} (again {namesakes[key]})"
                drafts[draft.key], digests[draft.key] = draft, digest
                if self.reading.tracker != OWN and not key.startswith("~"):
                    draft.metadata["imported_id"] = key
        return drafts, digests

    def _mapped(self, digests: dict[str, str]) -> dict[str, Mapped]:
        """Map the drafts that are not here yet, and drop those that cannot be."""
        mapper, new = Mapper(self.reading, self.calendar, timezone.now()), dict[str, Mapped]()
        progress = Progress(self.record, 20, len(self.drafts))
        for key, draft in self.drafts.items():
            if key not in self.known.tasks:
                with self._one_record(draft.where):
                    new[key] = mapper.map(draft, digests[key])
            elif self.known.tasks[key][1] not in ("", digests[key]):
                cause = _("It is here as #%(id)s and differs now; that task is left as it is.")
                self.reading.note(draft.where, cause % {"id": self.known.tasks[key][0]})
            progress.advance(1)
        self.drafts = {key: draft for key, draft in self.drafts.items() if key in new or key in self.known.tasks}
        return new

    def _find_own_tasks(self) -> None:
        dated = []
        for draft in self.drafts.values():
            with suppress(Invalid):  # Mapping it tells of that.
                dated += [(draft, created)] if (created := self.calendar.past(draft.created)) else []
        found = exported_from_here(dated, to_the_second=self.reading.tracker != OWN) if dated else {}
        if self.reading.tracker == OWN:  # Two homes give out the same ids, so one counts only with its time.
            made = dict(Task.with_deleted.values_list("pk", "created_at"))
            for draft, created in dated:
                if draft.key in self.known.tasks and made[self.known.tasks[draft.key][0]] != created:
                    del self.known.tasks[draft.key]
            same_id = {pk for key, (pk, _digest) in found.items() if key == str(pk) and key not in self.known.tasks}
            for card in cards(Rows()) if same_id else []:
                if card["id"] in same_id:
                    found[str(card["id"])] = (card["id"], digest_of(draft_of_card(card, "")))
        self.known.tasks = found | self.known.tasks

    def _drop_dangling_links(self) -> None:
        def is_missing(key: str) -> bool:
            return key not in self.drafts and key not in self.known.tasks

        for each in self.new.values():
            draft = each.draft
            for key in list(filter(is_missing, draft.waits_on)):
                self._drop(draft, key, _("It waits on %(key)s, which is not there.") % {"key": key})
            if draft.parent and is_missing(draft.parent):
                self._drop(draft, None, _("Its parent %(key)s is not there.") % {"key": draft.parent})

    def _cut_cycles(self) -> None:
        """Drop the links that form cycles. Only new tasks can, since no task here gains a link to a new one."""

        def in_words(cycle: list[str]) -> str:
            names = [self.drafts[key].title if key.startswith("~") else key for key in cycle]
            return " → ".join(names if cycle[0] == cycle[-1] else [*names, "…"])

        for cycle in in_order({key: list(each.draft.waits_on) for key, each in self.new.items()})[1]:
            cause = _("Left out the first link of the cycle %(path)s.") % {"path": in_words(cycle)}
            self._drop(self.drafts[cycle[0]], cycle[1], cause)
        self.parents_first, cycles = in_order({key: [each.draft.parent] for key, each in self.new.items()})
        for cycle in cycles:
            cause = _("Left out its parent, as it would be part of itself: %(path)s.") % {"path": in_words(cycle)}
            self._drop(self.drafts[cycle[0]], None, cause)
        parents = {key: draft.parent for key, draft in self.drafts.items() if draft.parent}
        if key := deeper_than(MAX_DEPTH, parents):
            raise Invalid(f"{self.drafts[key].where}: {_('Subtasks go at most 20 levels deep.')}")

    def _drop(self, draft: Draft, waited_on: str | None, cause: str) -> None:
        """Move a link into the draft's metadata: the one to `waited_on`, or with None the one to its parent."""
        if waited_on is None:
            draft.metadata["unlinked_parent"], draft.parent = draft.parent, ""
        else:
            del draft.waits_on[waited_on]
            draft.metadata["unlinked_dependencies"] = [*draft.metadata.get("unlinked_dependencies", [])[:99], waited_on]
        with at(draft.where):
            require_valid(Task, {"metadata": draft.metadata})
        self.reading.note(draft.where, cause)

    def _hold_the_blocked(self) -> None:
        """Put on hold the tasks that their source calls blocked, unless they wait: a hold would outlast the wait."""
        in_flight = set(Task.objects.in_flight().values_list("pk", flat=True)) if self.known.tasks else set()
        is_open = {key for key, (pk, _digest) in self.known.tasks.items() if pk in in_flight}
        is_open |= {key for key, each in self.new.items() if not each.task["resolution"]}
        for each in self.new.values():
            waits = not is_open.isdisjoint(each.draft.waits_on)
            is_set_aside = each.status == "blocked" and each.draft.status.lower() != "blocked"
            each.task["held"] |= is_set_aside or (each.status == "blocked" and not waits)
            if not each.task["resolution"] and (waits or each.task["held"]):
                each.status = "blocked"

    @transaction.atomic
    def _reserve_ids(self) -> dict[str, int]:
        """Reserve an id for each new task. Our own files keep theirs, if none of them was ever used here."""
        if self.reading.tracker == OWN and all(key.isdecimal() and len(key) < 13 for key in self.new):
            ids = {key: int(key) for key in self.new}
            if (
                ids
                and len(set(ids.values())) == len(ids)
                and last_id(Task) < min(ids.values()) <= max(ids.values()) <= MAX_ID
            ):
                reserve(self.record, Task, min(ids.values()), max(ids.values()))
                return ids
        return dict(zip(self.new, reserve_next(self.record, Task, len(self.new)), strict=True))

    def _tags(self) -> dict[str, int]:
        names, ids = (
            list(dict.fromkeys(name for each in self.new.values() for name in each.draft.tags)),
            dict[str, int](),
        )
        for batch in batches(names, 200):
            with transaction.atomic():
                before = last_id(Tag)
                ids |= {name: tag_named(name).pk for name in batch}
                self._own(Tag, before)
        return ids

    def _own(self, model: Model, before: int) -> None:
        """Note the rows that this transaction has added since the id `before`."""
        keys = [*self.record.rows.get(model._meta.label, {}).get("keys", []), *range(before + 1, last_id(model) + 1)]
        self.record.store(rows=self.record.rows | {model._meta.label: {"keys": keys}})

    def _people(self) -> dict[str, int]:
        drafts = [each.draft for each in self.new.values()]
        names, ids = list(dict.fromkeys(name for each in drafts for name in (*each.people, *each.requesters))), {}
        for batch in batches(names, 50):
            with transaction.atomic():
                before = last_id(Person)
                for name in batch:
                    if not (found := known_as(name)):
                        facts = {"name": name.lstrip("@") or name, "email": name if EMAIL.fullmatch(name) else ""}
                        found = [store_person(Person(), facts | ({"handle": name[:100]} if name[0] == "@" else {}))]
                    ids[name] = found[0].pk
                self._own(Person, before)
        return ids


def _involvements(draft: Draft, people: dict[str, int]) -> Iterator[Row]:
    for role, names in (("person", draft.people), ("requester", draft.requesters)):
        yield from ({"person_id": pk, "role": role} for pk in dict.fromkeys(people[name] for name in names))
