from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.utils import timezone
from django.utils.translation import gettext as _

from items.errors import FetchFailed, Throttled
from items.models.item import Item, Message
from items.references import slack_reference
from items.sources.base import Fetched, Participant, Progress, documented_shape
from items.sources.slack_client import Slack, SlackRefused
from items.sources.slack_text import as_markdown, escaped, words_attached, words_of
from tasks.lib.json_types import JsonObject

PER_PAGE = 200
MAX_PAGES = 400
MAX_MESSAGES = 5000


def fetch(item: Item, progress: Progress) -> Fetched:
    slack = Slack()
    # Some apps get 15 messages a minute, so what was read before a limit is kept, and the next try goes on from it.
    read = item.sync.pop("read", None) or _nothing_read(item.metadata["ts"])
    try:
        with documented_shape("Slack"):
            _read_pages(slack, item.metadata["channel"], read, progress)
            return _thread(slack, item, read, progress)
    except Throttled:
        item.sync["read"] = read
        raise


def _nothing_read(root: str) -> JsonObject:
    return {"root": root, "messages": {}, "cursor": "", "is_whole": False}


def _read_pages(slack: Slack, channel: str, read: JsonObject, progress: Progress) -> None:
    for _page in range(MAX_PAGES):
        if read["is_whole"]:
            return
        if len(read["messages"]) > MAX_MESSAGES:
            break
        if cursor := read["cursor"] and {"cursor": read["cursor"]}:
            progress(_("Read %(count)s messages from Slack…") % {"count": len(read["messages"])})
        try:
            answer = slack.call(
                "conversations.replies", channel=channel, ts=read["root"], limit=PER_PAGE, **cursor or {}
            )
        except SlackRefused as refusal:
            if refusal.code != "invalid_cursor" or read.get("has_restarted"):
                raise
            read |= _nothing_read(read["root"]) | {"has_restarted": True}
            continue
        root = next((each["thread_ts"] for each in answer["messages"] if "thread_ts" in each), read["root"])
        if root != read["root"]:  # The link was to a reply.
            read |= _nothing_read(root)
            continue
        read["messages"] |= {each["ts"]: _trim(each) for each in answer["messages"]}  # The first repeats on each page.
        read["cursor"] = (answer.get("response_metadata") or {}).get("next_cursor", "")
        read["is_whole"] = not read["cursor"]
    raise FetchFailed(_("The thread has over 5,000 messages, which is the limit."))


def _trim(message: JsonObject) -> JsonObject:
    parts = [words_of(message)]
    for words in filter(None, map(words_attached, message.get("attachments", []))):
        parts.append("".join(f"&gt; {line}\n" for line in words.splitlines()))
    parts += [_("(File: %(name)s)") % {"name": escaped(each.get("name", ""))} for each in message.get("files", [])]
    app = message.get("username") or message.get("bot_profile", {}).get("name", "")
    name = app or message.get("user_profile", {}).get("real_name", "")
    return {
        "user": "" if "bot_id" in message and app else message.get("user", ""),
        "name": name,
        "text": "\n".join(filter(None, parts)),
    }


def _thread(slack: Slack, item: Item, read: JsonObject, progress: Progress) -> Fetched:
    if not read["messages"]:
        raise FetchFailed(_("Slack gave no message for that link."))
    messages, people = [], {}
    for ts, each in sorted(read["messages"].items()):
        if (user := each["user"]) and user not in people:
            progress(_("Looking up names in Slack…"))
            people[user] = slack.named(user)
        author = (user and people[user].name) or each["name"] or user or _("An app")
        text = as_markdown(each["text"], lambda slack_id: str(slack.named(slack_id)))
        at = datetime.fromtimestamp(int(float(ts)), UTC).isoformat()
        messages.append(Message(id=ts, author=author, at=at, text=text, about=""))
    channel, began_at = slack.named(item.metadata["channel"]), datetime.fromisoformat(messages[0]["at"])
    place = _("direct message") if channel.pk.startswith("D") else f"#{channel}"
    title = " - ".join(
        filter(None, [item.metadata["workspace"], place, f"{timezone.localtime(began_at):%Y-%m-%d %H:%M}"])
    )
    starter = read["messages"][min(read["messages"])]["user"]
    return Fetched(
        title,
        messages=messages,
        metadata={"channel_name": channel.name, "author": messages[0]["author"]},
        began_at=began_at,
        participants=[
            Participant(each.pk, "author" if each.pk == starter else "participant", each.name, each.email)
            for each in people.values()
            if each.name and not each.is_bot
        ],
        reference=slack_reference(urlsplit(item.url).netloc, channel.pk, read["root"]),
    )
