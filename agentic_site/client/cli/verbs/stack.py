from agentic_site.client.cli.lookups import here, say_if_not_registered
from agentic_site.client.cli.output import say, table, write
from agentic_site.client.cli.tree import (
    FORCE,
    PAGED,
    Options,
    arg,
    field,
    given,
    listed,
    number,
    task_id,
    text_or_stdin,
    verb,
)
from agentic_site.client.http import Api, JsonObject

ENTRY = arg("entry", "the entry's id, as the list shows it", type=number)
SHOWN_AFTER_A_CHANGE = 10


def show_entries(entries: list[JsonObject], markdown: bool) -> str:
    def row(entry: JsonObject) -> JsonObject:
        minutes, seconds = divmod(entry["duration"], 60)
        facts = {
            "entry": entry["id"],
            "times": entry["execution_count"],
            "time": f"{minutes // 60}:{minutes % 60:02}:{seconds:02}",
        }
        return {**entry["task"], **facts, "task": entry["task_id"], "position": entry["position"]}

    return table("position", "entry", "task", "status", "times", "time", "title")(
        [row(each) for each in entries], markdown
    )


def show_top(entries: list[JsonObject], markdown: bool) -> str:
    return show_entries(entries[:SHOWN_AFTER_A_CHANGE], markdown)


@verb(*PAGED, show=show_entries)
def list_(api: Api, options: Options) -> object:
    """List the stack, the current task first."""
    return listed(api, options, "/stack")


@verb(show=lambda entry, markdown: show_entries([entry], markdown))
def current(api: Api, options: Options) -> object:
    """Show the current task."""
    if (entry := api.get("/stack/current")) is None:
        write("null\n" if options.format == "json" else "The stack is empty.\n")
    return entry


@verb(
    arg("line", "a new task: 'Fix login #bug !high'", nargs="*"),
    field("--title", "a new task"),
    field("--description", type=text_or_stdin),
    field("--task --task-id", "a task that exists", type=task_id, dest="task_id", metavar="TASK"),
    field("--position", "top (the default), next or last"),
    show=show_top,
)
def push(api: Api, options: Options) -> object:
    """Put a task on the stack. A new one is linked to the registered repository that you are in."""
    line = {"line": " ".join(options.line)} if options.line else {}
    body = given(options, "title", "description", "task_id", "position") | line
    if "task_id" not in body and (repository_id := api.get("/here", path=here())["repository_id"]):
        body["repository_ids"] = [repository_id]
    stack = api.post("/stack", body)
    say_if_not_registered("task_id" in body or "repository_ids" in body)
    return stack


@verb(FORCE, show=show_top)
def pop(api: Api, options: Options) -> object:
    """Mark the current task done, which makes the next one current."""
    return api.post("/stack/pop", given(options, "force"))


@verb(ENTRY, show=show_top)
def promote(api: Api, options: Options) -> object:
    """Make an entry current."""
    return api.post(f"/stack/{options.entry}/promote")


@verb(ENTRY, arg("position", "0 is the top", type=int), show=show_top)
def reorder(api: Api, options: Options) -> object:
    """Move an entry."""
    return api.post("/stack/reorder", {"entry_id": options.entry, "position": options.position})


@verb(ENTRY)
def remove(api: Api, options: Options) -> None:
    """Take an entry off the stack. Its task is kept, and a push brings it back."""
    api.delete(f"/stack/{options.entry}")
    say(f"Removed entry {options.entry}.")


@verb(*PAGED, show=show_entries)
def history(api: Api, options: Options) -> object:
    """List the entries that were closed or removed, latest first."""
    return listed(api, options, "/stack/history")
