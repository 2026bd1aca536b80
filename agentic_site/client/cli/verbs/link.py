from agentic_site.client.cli.item_text import require_fetched, show_links
from agentic_site.client.cli.output import say
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, verb
from agentic_site.client.cli.verbs.item import ITEM, PASTED, new_item
from agentic_site.client.http import Api


@verb(
    TASK,
    *PASTED,
    arg("--item-id", "an item that is there already", type=number),
    field("--note", "why it is linked"),
    show=lambda link, markdown: show_links([link], markdown),
)
def add(api: Api, options: Options) -> object:
    """Link a thread, issue, document, page, file or note to a task, and fetch it."""
    what = {"item_id": options.item_id} if options.item_id else {"item": new_item(options)}
    link = api.post(f"/tasks/{options.task}/items", what | given(options, "note"))
    return link if options.item_id else require_fetched(link["item"], link)


@verb(TASK, *PAGED, show=show_links)
def list_(api: Api, options: Options) -> object:
    """List a task's items, newest first."""
    return listed(api, options, f"/tasks/{options.task}/items")


@verb(TASK, ITEM)
def remove(api: Api, options: Options) -> None:
    """Unlink an item from a task. The item stays."""
    api.delete(f"/tasks/{options.task}/items/{options.item}")
    say(f"Unlinked item {options.item}.")
