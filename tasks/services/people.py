"""Services that find, edit and merge people, and link them to tasks."""

import re
from collections.abc import Mapping
from typing import TypedDict, Unpack

from django.db import transaction
from django.db.models import Count, Q, QuerySet, Subquery
from django.utils import timezone
from django.utils.translation import gettext as _

from tasks import signals
from tasks.lib import provenance
from tasks.lib.errors import Invalid, NotFound, Refused, find, validate
from tasks.models import Involvement, Person, Task
from tasks.search.normalization import plain
from tasks.services.timeline import record

EMAIL = re.compile(r"[\w.+-]+@[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,}", re.IGNORECASE | re.ASCII)
DETAILS = ("email", "handle", "aliases", "notes")
# Higher apps add their counts here, by name.
MORE_COUNTS: dict[str, Subquery] = {}


class PersonFields(TypedDict, total=False):
    name: str
    email: str
    handle: str
    aliases: list[str]
    notes: str


def directory(words: str = "") -> QuerySet[Person]:
    """Return the people who match the words, each with a `task_count`."""
    present = Q(involvements__task__deleted_at=None)
    people = Person.objects.annotate(
        task_count=Count("involvements__task", filter=present, distinct=True), **MORE_COUNTS
    )
    for word in words.split()[:10]:
        people = people.filter(known_as__contains=_key(word))
    return people.order_by(*Person._meta.ordering or [])


def find_person(typed: str) -> Person | None:
    """Return the person with that id, or with that name, email, handle or alias in any letter case."""
    if typed.strip().isdecimal():
        return find(Person, typed.strip())
    if len(found := known_as(typed)) > 1:
        ids = ", ".join(str(person.pk) for person in found)
        raise Invalid(
            _("More than one person is known as “%(name)s”; give an id: %(ids)s.") % {"name": typed, "ids": ids}
        )
    return found[0] if found else None


def known_as(name: str, among: QuerySet[Person] | None = None) -> list[Person]:
    people = Person.objects.all() if among is None else among
    return list(people.filter(known_as__contains=f"\n{_key(name)}\n").order_by("pk")[:10])


def require_person_named(typed: str) -> Person:
    if person := find_person(typed):
        return person
    raise NotFound(_("Nobody is known as “%(name)s”; list the people to find them.") % {"name": typed})


def find_or_add_person(who: Person | str) -> Person:
    """Return the person who is given, or is known by that name. Someone new is added."""
    if isinstance(who, Person):
        return who
    return find_person(who) or save_person(Person(), name=who, email=who if EMAIL.fullmatch(who.strip()) else "")


@transaction.atomic
def save_person(person: Person, **fields: Unpack[PersonFields]) -> Person:
    if person.pk:
        person.refresh_from_db()
    changes = {name: {"from": getattr(person, name), "to": value} for name, value in fields.items()}
    store_person(person, fields)
    record("person_saved", _("Saved %(name)s") % {"name": person}, person_id=person.pk, changes=changes)
    return person


@transaction.atomic
def involve(task: Task, who: Person | str, role: str) -> Person:
    """Link a person to a task in a role. A name that nobody is known by adds a person."""
    person = find_or_add_person(who)
    if Involvement.objects.get_or_create(task=task, person=person, role=role)[1]:
        message = _("Added %(name)s") if role == Involvement.Role.PERSON else _("Noted that %(name)s asked for it")
        record(f"{role}_added", message % {"name": person}, task.pk, person_id=person.pk)
    return person


@transaction.atomic
def uninvolve(task: Task, person: Person, role: str) -> None:
    if not task.involvements.filter(person=person, role=role).delete()[0]:
        raise NotFound(_("%(name)s is not linked to task %(id)s in that way.") % {"name": person, "id": task.pk})
    record(f"{role}_removed", _("Removed %(name)s") % {"name": person}, task.pk, person_id=person.pk)


@transaction.atomic
def remove_person(person: Person) -> None:
    provenance.require_person(_("Only a person can remove someone."))
    store_person(person, {"removed_at": timezone.now()})
    record("person_deleted", _("Removed %(name)s") % {"name": person}, person_id=person.pk)


@transaction.atomic
def merge_people(survivor: Person, source: Person) -> Person:
    """Give the survivor the source's tasks and names, and remove the source. `restore_person` undoes it."""
    provenance.require_person(_("Only a person can merge people."))
    survivor, source = find(Person, survivor.pk), find(Person, source.pk)
    if survivor == source:
        raise Invalid(_("Pick two different people to merge."))
    before = {name: getattr(survivor, name) for name in DETAILS}
    gains = {"email": survivor.email or source.email, "handle": survivor.handle or source.handle}
    own = {_key(each) for each in (survivor.name, *gains.values())}
    other = [each for each in (source.name, source.email, source.handle, *source.aliases) if _key(each) not in own]
    notes = "\n\n".join(dict.fromkeys(filter(None, [survivor.notes, source.notes])))
    store_person(survivor, {**gains, "aliases": [*survivor.aliases, *other], "notes": notes})
    has = set(survivor.involvements.values_list("task_id", "role"))
    links = Involvement.objects.bulk_create(
        Involvement(task_id=task_id, person=survivor, role=role)
        for task_id, role in source.involvements.values_list("task_id", "role")
        if (task_id, role) not in has
    )
    after = {name: getattr(survivor, name) for name in DETAILS}
    undo = {"into": survivor.pk, "links": [each.pk for each in links], "before": before, "after": after}
    store_person(source, {"removed_at": timezone.now(), "merged": undo})
    signals.people_merged.send(Person, survivor=survivor, source=source)
    message = _("Merged %(source)s into %(name)s") % {"source": source, "name": survivor}
    record("people_merged", message, person_id=survivor.pk, source_id=source.pk)
    return survivor


@transaction.atomic
def restore_person(person: Person) -> Person:
    """Undo a removal or a merge. What was edited on the survivor since stays."""
    provenance.require_person(_("Only a person can restore someone."))
    person.refresh_from_db()
    if not person.removed_at:
        raise Refused(_("%(name)s has not been removed.") % {"name": person})
    if undo := person.merged:
        survivor = Person.with_removed.get(pk=undo["into"])
        store_person(
            survivor, {name: undo["before"][name] for name in DETAILS if getattr(survivor, name) == undo["after"][name]}
        )
        for pk in undo["links"]:
            Involvement._base_manager.filter(pk=pk).delete()
    store_person(person, {"removed_at": None, "merged": {}})
    signals.person_restored.send(Person, person=person)
    record("person_restored", _("Restored %(name)s") % {"name": person}, person_id=person.pk)
    return person


def store_person(person: Person, fields: Mapping[str, object]) -> Person:
    """Validate and save a person's fields. No event is recorded."""
    for name, value in fields.items():
        setattr(person, name, value.strip() if isinstance(value, str) else value)
    person.name, person.handle = " ".join(person.name.split()), person.handle.removeprefix("@")
    if not person.name:
        raise Invalid(_("Give the person a name."))
    person.aliases = list({_key(each): each.strip() for each in person.aliases if each.strip()}.values())
    names = filter(None, (person.name, person.email, person.handle, *person.aliases))
    person.known_as = "".join(f"\n{_key(each)}" for each in names) + "\n"
    validate(person)
    person.save()
    return person


def _key(typed: str) -> str:
    return plain(" ".join(typed.split())).removeprefix("@")
