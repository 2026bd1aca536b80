from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api


@verb(arg("url", "of an empty database (default: AGENTIC_DATABASE_URL)", nargs="?", default=""))
def move(api: Api, options: Options) -> object:
    """Move this home from SQLite to PostgreSQL, and check that every row has arrived. Stop the server first."""
    from agentic_site.server.offline import move_database  # noqa: PLC0415 - the CLI's quick start

    return move_database(options.url)
