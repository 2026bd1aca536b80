from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, number, task_id, verb
from agentic_site.client.http import Api, Failure

PERSON = arg("person", "an id, name, email, handle or alias")
DETAILS = (
    field("--email"),
    field("--handle"),
    field("--alias", "repeat it; replaces the list", action="append", dest="aliases"),
    field("--notes"),
)
NAMES = ("name", "email", "handle", "aliases", "notes")
LINKS = (
    arg("--task", "a task that involves them", type=task_id),
    arg("--requested-by", "a task that they asked for", type=task_id, metavar="TASK"),
    arg("--item", "an item that involves them", type=number),
)


def link_paths(options: Options) -> list[str]:
    paths = {
        "/tasks/{}/people": options.task,
        "/tasks/{}/requesters": options.requested_by,
        "/items/{}/people": options.item,
    }
    if not any(paths.values()):
        raise Failure("Name a task with --task or --requested-by, or an item with --item.")
    return [path.format(pk) for path, pk in paths.items() if pk]


@verb(
    arg("--query -q", "part of a name", dest="q"),
    *PAGED,
    show=table("id", "name", "handle", "email", "task_count", "item_count"),
)
def list_(api: Api, options: Options) -> object:
    """List people, with the number of their tasks and items."""
    return listed(api, options, "/people", q=options.q)


@verb(PERSON)
def get(api: Api, options: Options) -> object:
    """Show a person and their tasks."""
    return api.get(f"/people/{options.person}")


@verb(arg("--name", required=True), *DETAILS)
def create(api: Api, options: Options) -> object:
    """Add a person."""
    return api.post("/people", given(options, *NAMES))


@verb(PERSON, field("--name"), *DETAILS)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(f"/people/{options.person}", given(options, *NAMES))


@verb(PERSON, *LINKS)
def link(api: Api, options: Options) -> object:
    """Link a person to a task or an item. Someone new is added."""
    return [api.post(path, {"name": options.person}) for path in link_paths(options)].pop()


@verb(PERSON, *LINKS)
def unlink(api: Api, options: Options) -> None:
    """Take a person off a task or an item."""
    for path in link_paths(options):
        api.delete(f"{path}/{options.person}")
    say("Unlinked.")


@verb(arg("source", "the person who goes"), arg("target", "the person who stays"))
def merge(api: Api, options: Options) -> object:
    """Merge two entries for one person."""
    source, target = (api.get(f"/people/{each}")["id"] for each in (options.source, options.target))
    merged = api.post(f"/people/{target}/merge", {"source_id": source})
    say(f"Undo with: agentic person restore {source}")
    return merged


@verb(PERSON)
def delete(api: Api, options: Options) -> None:
    """Remove a person from the directory and their tasks."""
    person = api.get(f"/people/{options.person}")
    api.delete(f"/people/{person['id']}")
    say(f"Removed {person['name']}. Undo with: agentic person restore {person['id']}")


@verb(arg("person", "the person's id", type=number))
def restore(api: Api, options: Options) -> object:
    """Undo a removal or a merge."""
    return api.post(f"/people/{options.person}/restore")
