from agentic_site.client.cli.item_text import followed, show_report, with_files
from agentic_site.client.cli.tree import Options, arg, count, field, given, task_id, verb
from agentic_site.client.http import Api


@verb(
    arg("library", "such as django, next-auth@5, or Context7's own id"),
    field("--query -q", "what you want to know"),
    field("--limit", "how many snippets to keep (default: 20)", type=count, metavar="N"),
    field("--task", "link the result to this task", type=task_id, dest="task_id", metavar="TASK"),
    show=show_report,
)
def docs(api: Api, options: Options) -> object:
    """Fetch a library's documentation from Context7."""
    body = given(options, "library", "query", "limit", "task_id")
    return with_files(followed(api, api.post("/library-docs", body, wait=0)))
