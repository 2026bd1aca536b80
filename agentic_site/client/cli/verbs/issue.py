import re

from agentic_site.client.cli.item_text import show_item
from agentic_site.client.cli.lookups import repository_id
from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import TASK, Options, arg, count, given, verb
from agentic_site.client.http import Api, JsonObject

NAMED = "owner/name, or a registered repository's id, name or path"


def choice(api: Api, typed: str | None) -> JsonObject:
    if not typed or re.fullmatch(r"\w[\w-]*/[\w.-]+", typed):
        return {"repository": typed or ""}
    return {"repository_id": repository_id(api, typed)}


@verb(
    arg("repository", NAMED),
    arg("--query -q", "words in the number, title, author or labels", dest="q"),
    arg("--state", "open (the default), closed or all"),
    arg("--limit", "default: 100; at most 500", type=count, metavar="N"),
    show=table("number", "author", "title", "task_id", "url", whole=("url",)),
)
def list_(api: Api, options: Options) -> object:
    """List a repository's issues on GitHub, newest first. “task create --github-url” imports one."""
    return api.get("/github/issues", **choice(api, options.repository), **given(options, "q", "state", "limit"))


@verb(TASK, arg("--repository", f"{NAMED} (default: the task's only one)"), show=show_item)
def create(api: Api, options: Options) -> object:
    """File a task as a GitHub issue, and link that. Doing it again gives the same issue."""
    return api.post("/github/issues", {"task_id": options.task, **choice(api, options.repository)})
