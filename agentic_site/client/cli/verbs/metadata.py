import json

from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import TASK, Options, arg, text_or_stdin, verb
from agentic_site.client.http import Api, Failure, JsonObject


def show_bag(bag: JsonObject, markdown: bool) -> str:
    rows = [{"key": key, "value": json.dumps(value, ensure_ascii=False)} for key, value in bag.items()]
    return table("key", "value", whole=("key", "value"))(rows, markdown) if rows else "None."


@verb(TASK, show=show_bag)
def show(api: Api, options: Options) -> object:
    """Show a task's metadata."""
    return api.get(f"/tasks/{options.task}/metadata")


@verb(
    TASK,
    arg("key"),
    arg("value", type=text_or_stdin),
    arg("--json", "the value is JSON, not text", action="store_true"),
    show=show_bag,
)
def set_(api: Api, options: Options) -> object:
    """Set one key."""
    try:
        value = json.loads(options.value) if options.json else options.value
    except (ValueError, RecursionError) as error:
        raise Failure(f"The value is not JSON ({error}); leave out --json to store it as text.") from None
    return api.patch(f"/tasks/{options.task}/metadata", {"set": {options.key: value}})


@verb(TASK, arg("key", nargs="+"), show=show_bag)
def unset(api: Api, options: Options) -> object:
    """Remove keys."""
    return api.patch(f"/tasks/{options.task}/metadata", {"unset": options.key})
