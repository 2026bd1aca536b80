"""The service that reminds a pull request's reviewer, by a direct message on Slack."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from items.models.item import PULL_REQUEST, Item
from items.services.people import SLACK_ID, person_with_login, slack_id_of
from items.sources.base import documented_shape
from items.sources.slack_client import Slack, SlackRefused
from items.sources.slack_text import escaped
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused
from tasks.lib.json_types import JsonObject
from tasks.lib.locks import locked
from tasks.models import Event, Person
from tasks.services.people import save_person
from tasks.services.timeline import record

PAUSE = timedelta(minutes=1)
MAX_MESSAGE = 3000
MEMBER_PAGES = 10


def require_pull_request(item: Item) -> None:
    if item.kind != PULL_REQUEST or not item.is_fetchable:
        raise Invalid(_("Item %(id)s is no pull request.") % {"id": item.pk})


def usual_message(item: Item) -> str:
    return _("Could you review “%(title)s” when you have a moment? %(url)s") % {"title": item, "url": item.url}


def poke(item: Item, login: str, message: str = "", slack_id: str = "") -> dict[str, str | None]:
    """Send a reviewer a reminder on Slack. A `slack_id` is kept with the person, for next time."""
    provenance.require_person(_("Only a person can send a message."))
    require_pull_request(item)
    login, slack_id, slack = login.strip().removeprefix("@"), slack_id.strip(), Slack()
    if not login or len(message) > MAX_MESSAGE:
        raise Invalid(_("Give the reviewer’s GitHub login, and a message of at most 3,000 characters."))
    person = person_with_login(login) or Person(name=login, handle=login)
    if slack_id and not SLACK_ID.fullmatch(slack_id):
        raise Invalid(_("A Slack member ID looks like U012AB3CD; copy it from their profile."))
    with locked("poke"), documented_shape("Slack"):
        recent = Event.objects.filter(pk__gt=Event.objects.newest_id() - 1000, created_at__gt=timezone.now() - PAUSE)
        if recent.filter(type="reviewer_poked", data__item_id=item.pk, data__login=login.lower()).exists():
            raise Refused(_("%(name)s was poked a moment ago.") % {"name": person})
        user_id = slack_id or slack_id_of(person) or _look_up(slack, person, login)
        ts = _send(slack, user_id, escaped(message.strip() or usual_message(item)))
        with transaction.atomic():
            if user_id != slack_id_of(person):
                save_person(person, aliases=[user_id, *person.aliases])
            words = _("Poked %(name)s on Slack about %(title)s") % {"name": person, "title": item}
            for task_id in list(item.associations.live().values_list("task_id", flat=True)) or [None]:  # type: ignore[list-item]
                record("reviewer_poked", words, task_id, item_id=item.pk, login=login.lower())
    return {"login": login, "slack_user_id": user_id, "name": person.name, "ts": ts}


def _look_up(slack: Slack, person: Person, login: str) -> str:
    """Find a person's Slack id by email or alias. The GitHub login may be somebody else's name on Slack."""
    try:
        if person.email:
            return slack.call("users.lookupByEmail", email=person.email)["user"]["id"]
    except SlackRefused:
        pass
    handles = {each.casefold().removeprefix("@") for each in (person.handle, *person.aliases)} - {login.casefold(), ""}
    cursor: JsonObject = {}
    for _page in range(MEMBER_PAGES if handles else 0):
        answer = slack.call("users.list", limit=1000, **cursor)
        if found := [each["id"] for each in answer["members"] if each["name"].casefold() in handles]:
            return found[0]
        if not (cursor := {"cursor": answer.get("response_metadata", {}).get("next_cursor")})["cursor"]:
            break
    raise Invalid(_("No Slack account is known for %(name)s; give their member ID.") % {"name": person})


def _send(slack: Slack, user_id: str, text: str) -> str | None:
    def post(channel: str) -> str | None:
        return slack.call("chat.postMessage", writes=True, channel=channel, text=text, unfurl_links="false").get("ts")

    try:
        return post(user_id)
    except SlackRefused as refusal:
        if refusal.code != "channel_not_found":
            raise
    return post(slack.call("conversations.open", writes=True, users=user_id)["channel"]["id"])
