from agentic_site.cli.client import Api
from agentic_site.cli.lookups import path_to_write
from agentic_site.cli.tree import Options, arg, verb


@verb(
    arg("path", "a file or folder (default: backups, in the data folder)", nargs="?", metavar="PATH"),
    show=lambda backup, markdown: backup["path"],
)
def backup(api: Api, options: Options) -> object:
    """Save the data folder as one file. The app may be running or not."""
    from agentic_site.exchange.offline import make_backup

    return make_backup(path_to_write(options.path) if options.path else "")
