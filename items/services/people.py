"""Services that link the people behind an item to it and to its tasks."""

import re
from collections.abc import Sequence
from typing import Unpack

from django.db import transaction
from django.utils.translation import gettext as _

from items.models import Item, Participation, Source
from items.sources.base import Participant
from tasks.lib.errors import Invalid, NotFound
from tasks.models import Involvement, Person
from tasks.services.people import PersonFields, find_or_add_person, known_as, store_person
from tasks.services.timeline import record

MAX_PARTICIPANTS = 100
SLACK_ID = re.compile(r"[UW](?=.*\d)[A-Z0-9]{2,}")


def take_participants(item: Item, participants: Sequence[Participant]) -> None:
    """Link a fetch's participants to the item. Each account is taken once, so a refresh undoes no removal."""
    taken: list[str] = item.metadata.get("accounts", [])
    first_roles = {each.account: each for each in reversed(participants)}
    new = [
        first_roles[account] for account in dict.fromkeys(each.account for each in participants) if account not in taken
    ]
    new = new[: MAX_PARTICIPANTS - len(taken)]
    item.metadata["accounts"] = [*taken, *(each.account for each in new)]
    links = [
        Participation(item=item, person=person, role=each.role)
        for each in new
        if (person := _slack_person(each) if item.source == Source.SLACK else _github_person(each.account))
    ]
    Participation.objects.bulk_create(links, ignore_conflicts=True)
    _follow(item, [each.person_id for each in links])


@transaction.atomic
def add_participant(item: Item, who: Person | str) -> Person:
    """Link a person to an item and its tasks. A name that nobody is known by adds a person."""
    person = find_or_add_person(who)
    if Participation.objects.get_or_create(item=item, person=person)[1]:
        record("item_person_added", _("Added %(name)s to %(title)s") % {"name": person, "title": item}, item_id=item.pk)
        _follow(item, [person.pk])
    return person


@transaction.atomic
def remove_participant(item: Item, person: Person) -> None:
    if not item.participations.filter(person=person).delete()[0]:
        raise NotFound(_("%(name)s is not linked to item %(id)s.") % {"name": person, "id": item.pk})
    record("item_person_removed", _("Took %(name)s off %(title)s") % {"name": person, "title": item}, item_id=item.pk)


def follow_to_task(task_id: int, person_ids: list[int]) -> None:
    has = Involvement.objects.filter(task_id=task_id, role=Involvement.Role.PERSON).values("person_id")
    if people := list(Person.objects.filter(pk__in=person_ids).exclude(pk__in=has)):
        Involvement.objects.bulk_create(
            Involvement(task_id=task_id, person=each, role=Involvement.Role.PERSON) for each in people
        )
        record("person_added", _("Added %(name)s") % {"name": ", ".join(map(str, people))}, task_id)


def slack_id_of(person: Person) -> str:
    return next((each for each in (*person.aliases, person.handle) if SLACK_ID.fullmatch(each)), "")


def person_with_login(login: str) -> Person | None:
    """Return the person with that GitHub login. A mere name counts only for someone who has no handle."""
    found, login = known_as(login), login.casefold()
    sure = [each for each in found if login in (name.casefold().lstrip("@") for name in (each.handle, *each.aliases))]
    return next(iter(sure or [each for each in found if not each.handle]), None)


def _follow(item: Item, person_ids: list[int]) -> None:
    for task_id in item.associations.live().values_list("task_id", flat=True) if person_ids else []:
        follow_to_task(task_id, person_ids)


def _github_person(login: str) -> Person | None:
    return person_with_login(login) or _new_person(login, name=login, handle=login)


def _slack_person(who: Participant) -> Person | None:
    """Find or add a Slack user's person: by id, by email, then by a name that has no other Slack account."""
    if found := known_as(who.account):
        return found[0]
    namesakes = [each for each in known_as(who.name) if not slack_id_of(each)]
    if found := (known_as(who.email) if who.email else []) or (namesakes if len(namesakes) == 1 else []):
        person = found[0]
        return _stored(person, aliases=[*person.aliases, who.account]) or person
    return _new_person(who.account, name=who.name, email=who.email, aliases=[who.account])


def _new_person(account: str, **fields: Unpack[PersonFields]) -> Person | None:
    was_removed = known_as(account, Person.with_removed.exclude(removed_at=None))
    return None if was_removed else _stored(Person(), **fields)


def _stored(person: Person, **fields: Unpack[PersonFields]) -> Person | None:
    try:
        return store_person(person, fields)
    except Invalid:  # An odd profile must not fail the fetch.
        return None
