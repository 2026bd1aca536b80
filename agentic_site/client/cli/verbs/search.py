from agentic_site.client.cli.tree import PAGED, Options, arg, listed, verb
from agentic_site.client.http import Api, JsonObject


def show_hits(hits: list[JsonObject], markdown: bool) -> str:
    def lines(hit: JsonObject) -> str:
        task = f"#{hit['task_id']} " if hit["task_id"] else ""
        place = hit["status"] if hit["kind"] == "task" else f"{hit['kind']} {hit['id']}"
        return f"{'- ' if markdown else ''}{task}{hit['title']} ({place})\n    {hit['snippet']}".rstrip()

    return "\n".join(map(lines, hits))


@verb(
    arg("words", "any text; quotation marks keep words together", nargs="+"),
    arg("--kind", "task, item, comment or run"),
    *PAGED,
    show=show_hits,
)
def search(api: Api, options: Options) -> object:
    """Search tasks, items, comments and transcripts."""
    return listed(api, options, "/search", q=" ".join(options.words), kind=options.kind)
