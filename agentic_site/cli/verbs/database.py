from agentic_site.cli.client import Api
from agentic_site.cli.tree import Options, arg, verb


@verb(arg("url", "of an empty database (default: AGENTIC_DATABASE_URL)", nargs="?", default=""))
def move(api: Api, options: Options) -> object:
    """Move this home from SQLite to PostgreSQL, and check that every row has arrived. Stop the server first."""
    from agentic_site.exchange.offline import move_database

    return move_database(options.url)
