from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, number, verb
from agentic_site.client.http import Api

TEMPLATE = arg("template", "the template's id", type=number)
COMMAND = (
    "its words, with {{prompt}}, {{project_path}}, {{branch}}, {{session_id}}, {{handoff_jsonl}}, {{handoff_markdown}}"
)
DEFAULT = field("--default", "the first choice of its provider and intent", action="store_true", dest="is_default")


@verb(*PAGED, show=table("id", "provider", "intent", "name", "is_enabled", "is_default", "is_installed", "command"))
def list_(api: Api, options: Options) -> object:
    """List the command templates."""
    return listed(api, options, "/command-templates")


@verb(arg("provider"), arg("intent", "start, resume, batch or relay"), arg("name"), arg("command", COMMAND), DEFAULT)
def add(api: Api, options: Options) -> object:
    """Add a command template."""
    return api.post("/command-templates", given(options, "provider", "intent", "name", "command", "is_default"))


@verb(
    TEMPLATE,
    field("--name"),
    field("--command", COMMAND),
    DEFAULT,
    field("--enable", action="store_true", dest="is_enabled"),
    field("--disable", action="store_false", dest="is_enabled"),
)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(
        f"/command-templates/{options.template}", given(options, "name", "command", "is_default", "is_enabled")
    )


@verb(arg("ids", "in the order that they are to have among themselves", type=number, nargs="+", metavar="ID"))
def reorder(api: Api, options: Options) -> None:
    """Put some templates in another order."""
    api.post("/command-templates/order", {"ids": options.ids})


@verb(TEMPLATE)
def remove(api: Api, options: Options) -> None:
    """Remove a command template."""
    api.delete(f"/command-templates/{options.template}")
    say(f"Removed. Undo with: agentic template restore {options.template}")


@verb(TEMPLATE)
def restore(api: Api, options: Options) -> object:
    """Bring back a template that was removed."""
    return api.post(f"/command-templates/{options.template}/restore")
