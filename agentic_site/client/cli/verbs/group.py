from agentic_site.client.cli.lookups import group_id, repository_id
from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, verb
from agentic_site.client.http import Api, JsonObject

GROUP = arg("group", "its id or name")
FIELDS = (field("--description"), field("--repository", "its id, name or path; repeat it", action="append"))


def changes(api: Api, options: Options) -> JsonObject:
    body = given(options, "name", "description")
    if "repository" in options:
        body["repository_ids"] = [repository_id(api, name) for name in options.repository if name]
    return body


@verb(arg("--name", required=True), *FIELDS)
def create(api: Api, options: Options) -> object:
    """Create a repository group."""
    return api.post("/groups", changes(api, options))


@verb(*PAGED, show=table("id", "name", "repository_ids", "description"))
def list_(api: Api, options: Options) -> object:
    """List the groups."""
    return listed(api, options, "/groups")


@verb(GROUP, field("--name"), *FIELDS)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(f"/groups/{group_id(api, options.group)}", changes(api, options))


@verb(GROUP)
def delete(api: Api, options: Options) -> None:
    """Delete a group. Its repositories stay."""
    api.delete(f"/groups/{group_id(api, options.group)}")
    say(f"Deleted the group {options.group}.")
