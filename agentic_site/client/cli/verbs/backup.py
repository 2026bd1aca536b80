import sys

from agentic_site.client.cli.lookups import path_to_write
from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure, JsonObject


def show_backup(answer: JsonObject | list[JsonObject], markdown: bool) -> str:
    if isinstance(answer, list):
        return table("created_at", "kind", "size", "path", whole=("path",))(answer, markdown)
    return answer["path"]


@verb(
    arg("path", "a file or folder (default: backups, in the data folder)", nargs="?", metavar="PATH"),
    arg("--list", "list the backups in the data folder, newest first, and make none", action="store_true"),
    show=show_backup,
)
def backup(api: Api, options: Options) -> object:
    """Save the data folder and all uncommitted work as one file. The app may be running or not."""
    from agentic_site.server.offline import list_backups, make_backup  # noqa: PLC0415 - the CLI's quick start

    if options.list and options.path:
        raise Failure("--list takes no path.")
    if options.list:
        return list_backups()
    made = make_backup(path_to_write(options.path) if options.path else "")
    for path in made["left_out"]:
        print(f"Left out, as it is unreadable, or ignored and over 10 MB: {path}", file=sys.stderr)
    return made
