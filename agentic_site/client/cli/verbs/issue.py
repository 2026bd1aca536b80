import re

from agentic_site.client.cli.item_text import show_item
from agentic_site.client.cli.lookups import repository_id
from agentic_site.client.cli.output import agrees, fields, is_at_a_terminal, section, table
from agentic_site.client.cli.tree import TASK, Options, arg, count, field, given, text_or_stdin, verb
from agentic_site.client.http import Api, Failure, JsonObject

NAMED = "owner/name, or a registered repository's id, name or path"


def choice(api: Api, typed: str | None) -> JsonObject:
    if not typed or re.fullmatch(r"\w[\w-]*/[\w.-]+", typed):
        return {"repository": typed or ""}
    return {"repository_id": repository_id(api, typed)}


def show_issue(result: JsonObject, markdown: bool) -> str:
    if "warnings" not in result:
        return show_item(result, markdown)
    warnings = section("Warnings", "\n".join(result["warnings"]), markdown)
    return fields("repository", "title")(result, markdown) + section("Body", result["body"], markdown) + warnings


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


@verb(
    TASK,
    arg("--repository", f"{NAMED} (default: the task's only one)"),
    field("--title", "default: the task's"),
    field("--body", "default: the description, or else the summary, with links to the sources", type=text_or_stdin),
    arg("--preview", "only show what would be published", action="store_true"),
    field("--another", "file it although the task links an issue of that repository", action="store_true"),
    show=show_issue,
)
def create(api: Api, options: Options) -> object:
    """File a task as a GitHub issue, and link that. At a terminal it asks first. A repeat gives the same issue."""
    issue = {"task_id": options.task, **choice(api, options.repository), **given(options, "title", "body", "another")}
    if options.preview:
        return api.post("/github/issues/preview", issue)
    if is_at_a_terminal() and not (draft := api.post("/github/issues/preview", issue))["filed_as"]:
        question = "Create another issue there?" if draft["is_duplicate"] else "Create this issue?"
        if not agrees(f"{show_issue(draft, markdown=False)}\n\n{question}"):
            raise Failure("No issue was created.")
        issue |= {"title": draft["title"], "body": draft["body"], "another": draft["is_duplicate"]}
    return api.post("/github/issues", issue)
