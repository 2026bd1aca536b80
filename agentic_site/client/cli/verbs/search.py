from __future__ import annotations

from agentic_site.client.cli.tree import PAGED, Options, arg, listed, verb
from agentic_site.client.http import Api

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def show_hits(hits: list[dict[str, Any]], markdown: bool) -> str:
    def lines(hit: dict[str, Any]) -> str:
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
