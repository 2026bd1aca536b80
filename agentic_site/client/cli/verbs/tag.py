from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import PAGED, Options, listed, verb
from agentic_site.client.http import Api


@verb(*PAGED, show=table("name", "count"))
def list_(api: Api, options: Options) -> object:
    """List the tags in use, with the number of their tasks."""
    return listed(api, options, "/tags")
