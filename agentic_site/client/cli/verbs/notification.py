from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, text_or_stdin, verb
from agentic_site.client.http import Api, Failure, JsonObject

DELIVERIES = table("id", "channel", "state", "error", whole=("error",))


def show_notifications(rows: list[JsonObject], markdown: bool) -> str:
    def fate(each: JsonObject) -> str:
        return f"{each['channel']}: {each['state']}" + (f" (delivery {each['id']})" if each["error"] else "")

    shown = [row | {"deliveries": ", ".join(map(fate, row["deliveries"]))} for row in rows]
    return table("id", "created_at", "title", "deliveries", whole=("deliveries",))(shown, markdown)


def require_sent(deliveries: list[JsonObject]) -> object:
    if failed := [each["channel"] for each in deliveries if each["error"]]:
        raise Failure(f"It did not reach {', '.join(failed)}.", deliveries)
    return deliveries


@verb(*PAGED, show=show_notifications)
def list_(api: Api, options: Options) -> object:
    """List the notifications of the last 30 days, and how each was delivered."""
    return listed(api, options, "/notifications")


@verb(*PAGED, show=table("id", "label", "created_at"))
def channels(api: Api, options: Options) -> object:
    """List the channels that notifications are sent to."""
    return listed(api, options, "/channels")


@verb(
    arg(
        "url", "an apprise URL; - reads it from standard input, which keeps it out of your history", type=text_or_stdin
    ),
    arg("--label", "default: the service's name", default=""),
)
def add(api: Api, options: Options) -> object:
    """Add a channel, such as ntfy, Slack or mail."""
    return api.post("/channels", {"url": options.url, "label": options.label})


@verb(arg("channel", "its id", type=number))
def remove(api: Api, options: Options) -> None:
    """Remove a channel."""
    api.delete(f"/channels/{options.channel}")
    say("Removed.")


@verb(arg("--channel", "only to this one", type=number, metavar="ID"), show=DELIVERIES)
def test(api: Api, options: Options) -> object:
    """Send a test to the open tabs and the channels. Exits 1 if one has failed."""
    return require_sent(api.post("/notifications/test", channel_id=options.channel)["deliveries"])


@verb(arg("delivery", "its id", type=number), show=DELIVERIES)
def resend(api: Api, options: Options) -> object:
    """Try a failed delivery again."""
    return require_sent([api.post(f"/deliveries/{options.delivery}/resend")])
