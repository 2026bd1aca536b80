from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, JsonObject


def show_restored(result: JsonObject, markdown: bool) -> str:
    undo = f"\nWhat was there before is in {result['before']}" if result["before"] else ""
    return "\n".join([f"Restored {result['restored']} (tasks: {result['tasks']}).{undo}", *result["notes"]])


@verb(arg("path", "the backup", metavar="PATH"), show=show_restored)
def restore(api: Api, options: Options) -> object:
    """Go back to a backup, after saving what is there now. Stop the app first."""
    from agentic_site.server.offline import restore_backup  # noqa: PLC0415 - the CLI's quick start

    return restore_backup(full_path(options.path))
