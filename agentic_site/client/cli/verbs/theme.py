from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api


@verb(show=table("id", "name", "is_current", "problem", whole=("problem",)))
def list_(api: Api, options: Options) -> object:
    """List the themes, and what is wrong with a file."""
    return api.get("/themes")


@verb(arg("theme", "its id"))
def use(api: Api, options: Options) -> object:
    """Use a theme, on every device."""
    return api.put("/theme", {"id": options.theme})
