from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, verb
from agentic_site.client.http import Api


@verb(*PAGED, show=table("name", "count"))
def list_(api: Api, options: Options) -> object:
    """List the tags in use, with the number of their tasks."""
    return listed(api, options, "/tags")


@verb(arg("tag"), arg("name", "its new name"))
def rename(api: Api, options: Options) -> object:
    """Rename a tag on every task. If another tag has the new name, the two are merged."""
    return api.patch(f"/tags/{options.tag}", {"name": options.name})


@verb(arg("sources", "the tags that go", nargs="+"), arg("target", "the tag that their tasks get"))
def merge(api: Api, options: Options) -> object:
    """Merge tags into one."""
    return [api.patch(f"/tags/{source}", {"name": options.target}) for source in options.sources].pop()


@verb(arg("tag"))
def delete(api: Api, options: Options) -> None:
    """Take a tag off every task."""
    api.delete(f"/tags/{options.tag}")
    say("Deleted. “agentic history list” has the snapshots that put it back.")
