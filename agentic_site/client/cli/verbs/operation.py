from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import PAGED, Options, arg, given, listed, verb
from agentic_site.client.http import Api


@verb(
    arg("--client", "web, cli, api or admin", type=str.lower),
    arg("--actor", "human or agent", type=str.lower),
    *PAGED,
    show=table("created_at", "client", "actor", "status_code", "method", "path"),
)
def list_(api: Api, options: Options) -> object:
    """List the requests that tried to change something, newest first."""
    return listed(api, options, "/operations", **given(options, "client", "actor"))
