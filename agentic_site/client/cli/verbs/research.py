from agentic_site.client.cli.item_text import followed, show_report, with_files
from agentic_site.client.cli.output import say
from agentic_site.client.cli.run_output import finished
from agentic_site.client.cli.tree import Options, arg, field, given, number, task_id, verb
from agentic_site.client.http import Api, Failure


@verb(
    arg("topic", "what to find out; owner/repo:path adds a file on GitHub", nargs="+"),
    field("--task", "link the report to this task", type=task_id, dest="task_id", metavar="TASK"),
    field(
        "--item",
        "an earlier item to use as a source; repeat it",
        type=number,
        action="append",
        dest="item_ids",
        metavar="ITEM",
    ),
    field("--limit", "how many web pages to read (default: 5; 0 searches nothing)", type=int, metavar="N"),
    field("--harness-id", "the agent that words the findings (default: none, so passages are quoted)"),
    show=show_report,
)
def research(api: Api, options: Options) -> object:
    """Search the web, read the pages, and write findings with numbered citations."""
    body = {"topic": " ".join(options.topic), **given(options, "task_id", "item_ids", "limit", "harness_id")}
    item = followed(api, api.post("/research", body, wait=0))
    if "harness_id" in body:
        say("Waiting for the agent…")
        try:
            if not (runs := api.get(f"/items/{item['id']}/runs")):
                raise Failure("The agent could not be asked; the timeline says why.")
            finished(api, runs[0]["id"])
        except Failure as failure:
            raise Failure(str(failure), with_files(item)) from None
    return with_files(api.get(f"/items/{item['id']}"))
