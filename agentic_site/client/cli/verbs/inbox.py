from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import Options, arg, given, number, verb
from agentic_site.client.http import Api, JsonObject


def show_inbox(inbox: JsonObject, markdown: bool) -> str:
    columns = table("kind", "object_id", "task_id", "task_title", "reason")
    return columns(inbox["suggestions"], markdown) if inbox["count"] else "Nothing needs you."


@verb(show=show_inbox)
def list_(api: Api, options: Options) -> object:
    """List what needs you: gates, work to approve and failed runs, then suggestions."""
    return api.get("/inbox")


@verb(arg("kind"), arg("object_id", "as the list shows it", type=number), arg("--undo", action="store_true"))
def dismiss(api: Api, options: Options) -> None:
    """Hide a failed run or a suggestion."""
    api.post("/inbox/dismiss", given(options, "kind", "object_id", "undo"))
    say("It is back." if options.undo else "Dismissed.")
