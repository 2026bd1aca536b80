from agentic_site.client.cli.import_output import followed, show_commands, show_import, show_undo
from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, verb
from agentic_site.client.http import Api

IMPORT = arg("id", "the import's id", type=number, metavar="IMPORT")


@verb(*PAGED, show=table("id", "state", "tracker", "name", "waiting", "created_at"))
def list_(api: Api, options: Options) -> object:
    """List the imports, newest first."""
    return listed(api, options, "/imports")


@verb(IMPORT, show=show_import)
def show(api: Api, options: Options) -> object:
    """Show what an import added, and what it could not map."""
    return api.get(f"/imports/{options.id}")


@verb(IMPORT, arg("--dry-run", "list what it would delete and keep", action="store_true"), show=show_undo)
def undo(api: Api, options: Options) -> object:
    """Delete the tasks that an import added, except those that were changed since."""
    if options.dry_run:
        return api.get(f"/imports/{options.id}/undo")
    return followed(api, api.post(f"/imports/{options.id}/undo"))


@verb(IMPORT, *PAGED, show=show_commands)
def commands(api: Api, options: Options) -> object:
    """List what an import brought that the app would run."""
    return listed(api, options, f"/imports/{options.id}/commands")


@verb(
    IMPORT,
    arg("commands", "their ids (default: all)", type=number, nargs="*", metavar="COMMAND"),
    show=lambda record, markdown: f"Accepted. Still waiting: {record['waiting']}.",
)
def accept(api: Api, options: Options) -> object:
    """Let the commands that an import brought run."""
    return api.post(f"/imports/{options.id}/accept", {"ids": options.commands or None})
