from agentic_site.client.cli.item_text import require_fetched, show_item, show_items
from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, number, task_id, text_or_stdin, verb
from agentic_site.client.http import Api, Failure, JsonObject

ITEM = arg("item", "the item's id", type=number)
OWN = (field("--title"), field("--content", "its text; - reads it from standard input", type=text_or_stdin))
PASTED = (
    arg("text", "a link, a full path, or a note; - reads it from standard input", nargs="?", type=text_or_stdin),
    arg("--url", "the same as giving the link"),
    arg("--file", "a text file on the server's machine", type=full_path),
    *OWN,
    field("--no-fetch", action="store_false", dest="fetch"),
)


def new_item(options: Options) -> JsonObject:
    from pathlib import Path  # noqa: PLC0415 - the CLI's quick start

    file = Path(options.file).as_uri() if options.file else None
    if len(named := list(filter(None, (options.text, options.url, file)))) > 1:
        raise Failure("Give one link, file or note at a time.")
    return {"url": "".join(named), **given(options, "title", "content", "fetch")}


def show_pass(result: JsonObject, markdown: bool) -> str:
    failures = [each for each in result["items"] if each["error"]]
    text = fields("checked", "due", "refreshed", "failed")(result, markdown)
    return text + section(
        "Failed", table("item_id", "title", "error", whole=("error",))(failures, markdown) if failures else "", markdown
    )


def passed(result: JsonObject) -> JsonObject:
    if result["is_running"]:
        say("It goes on in the background; see “agentic settings refresh-status”.")
    if result["error"]:
        raise Failure(result["error"], result)
    return result


@verb(
    arg("--source", "github, slack, gdrive, url, note, file, research or docs"),
    arg("--state", "open, closed, merged, or failed for those whose last fetch did"),
    arg("--task", type=task_id, dest="task_id", metavar="TASK"),
    arg("--person", "an id, name, email, handle or alias"),
    arg("--query -q", "words in its text", dest="q"),
    *PAGED,
    show=show_items,
)
def list_(api: Api, options: Options) -> object:
    """List items, last changed first."""
    return listed(api, options, "/items", **given(options, "source", "state", "task_id", "person", "q"))


@verb(ITEM, show=show_item)
def get(api: Api, options: Options) -> object:
    """Show an item with its whole text."""
    return api.get(f"/items/{options.item}")


@verb(*PASTED, show=show_item)
def create(api: Api, options: Options) -> object:
    """Add an item and fetch it. “agentic link add” also links it to a task."""
    return require_fetched(api.post("/items", new_item(options)))


@verb(ITEM, *OWN, show=show_item)
def update(api: Api, options: Options) -> object:
    """Retitle an item, or set the text of a note or of what cannot be fetched."""
    return api.patch(f"/items/{options.item}", given(options, "title", "content"))


@verb(ITEM, show=show_item)
def refresh(api: Api, options: Options) -> object:
    """Fetch an item again."""
    return require_fetched(api.post(f"/items/{options.item}/refresh"))


@verb(show=show_pass)
def refresh_due(api: Api, options: Options) -> object:
    """Fetch the items that their refresh policy makes due."""
    return passed(api.post("/items/refresh-due", wait=600))


@verb(arg("source", "github, slack, gdrive, url or file"), show=show_pass)
def refresh_source(api: Api, options: Options) -> object:
    """Fetch all items of a source, whatever its policy."""
    return passed(api.post(f"/items/refresh-source/{options.source}", wait=600))


@verb(ITEM, show=table("login", "state", "is_team"))
def reviewers(api: Api, options: Options) -> object:
    """List a pull request's reviewers, live from GitHub."""
    return api.get(f"/items/{options.item}/reviewers")


@verb(
    ITEM,
    arg("login", "their GitHub login"),
    field("--message"),
    field("--slack-id", "their member ID; it is remembered"),
)
def poke(api: Api, options: Options) -> object:
    """Remind a pull request's reviewer, by a direct message on Slack."""
    return api.post(f"/items/{options.item}/poke", given(options, "login", "message", "slack_id"))


@verb(ITEM)
def delete(api: Api, options: Options) -> None:
    """Remove an item from the app and from its tasks."""
    api.delete(f"/items/{options.item}")
    say(f"Removed item {options.item}. Undo with: agentic item restore {options.item}")


@verb(ITEM, show=show_item)
def restore(api: Api, options: Options) -> object:
    """Bring back a removed item, with its links."""
    return api.post(f"/items/{options.item}/restore")
