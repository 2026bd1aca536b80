from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.task_text import show_undoable
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, number, verb
from agentic_site.client.http import Api, JsonObject

SNAPSHOT = arg("snapshot", "the snapshot's id", type=number)
FACTS = ("id", "reason", "label", "task_count", "actor", "created_at")


def show_snapshot(snapshot: JsonObject, markdown: bool) -> str:
    rows = [{**each, **change} for each in snapshot["differences"] for change in each["changes"]]
    changes = table("task_id", "key", "now", "then")(rows, markdown) if rows else "Nothing."
    found = snapshot["differences"]
    stays = [f"- #{each['task_id']}: {', '.join(keys)}" for each in found if (keys := each["kept"] + each["added"])]
    skipped = [f"- {cause}" for each in found for cause in each["skipped"]]
    parts = {
        "A restore would change": changes,
        "It would keep": "\n".join(stays),
        "It cannot restore": "\n".join(skipped),
    }
    return fields(*FACTS)(snapshot, markdown) + "".join(section(*part, markdown) for part in parts.items())


def show_restored(result: JsonObject, markdown: bool) -> str:
    return "\n".join([show_undoable(result["undo"], markdown), *result["skipped"]])


@verb(*PAGED, show=table(*FACTS))
def list_(api: Api, options: Options) -> object:
    """List the snapshots, newest first."""
    return listed(api, options, "/history")


@verb(field("--label"), show=fields(*FACTS))
def create(api: Api, options: Options) -> object:
    """Take a snapshot of every task."""
    return api.post("/history", given(options, "label"))


@verb(SNAPSHOT, show=show_snapshot)
def show(api: Api, options: Options) -> object:
    """Show a snapshot, and what restoring it would change in up to 1,000 tasks."""
    return api.get(f"/history/{options.snapshot}", limit=1000)


@verb(SNAPSHOT, show=show_restored)
def restore(api: Api, options: Options) -> object:
    """Go back to a snapshot. Tasks, checks, comments and links made since are kept."""
    return api.post(f"/history/{options.snapshot}/restore")
