from agentic_site.client.cli.output import section, table
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.run_output import finished
from agentic_site.client.cli.task_text import show_context
from agentic_site.client.cli.tree import TASK, Options, arg, verb
from agentic_site.client.http import Api, JsonObject

WRITING = (
    TASK,
    arg("--harness-id", "the agent to ask"),
    arg("--wait", "wait for it, and print the new summary instead of the run", action="store_true"),
)


def show_result(result: JsonObject, markdown: bool) -> str:
    if "markdown" in result:
        return result["markdown"]
    if "summary" not in result:
        return show_run(result, markdown)
    text = show_context(result, markdown) + section("New since", ", ".join(result["news"]), markdown)
    return text.strip() or "No summary yet."


def ask(api: Api, options: Options, what: str) -> object:
    run = api.post(f"/tasks/{options.task}/{what}/refresh", {"harness_id": options.harness_id})
    if not options.wait:
        return run
    finished(api, run["id"])
    return api.get(f"/tasks/{options.task}/context")


@verb(TASK, show=show_result)
def show(api: Api, options: Options) -> object:
    """Show the summary, the next steps and what is new. With --format md, the whole brief for an agent."""
    return api.get(f"/tasks/{options.task}/context{'/brief' if options.format == 'md' else ''}")


@verb(*WRITING, show=show_result)
def refresh(api: Api, options: Options) -> object:
    """Have an agent rewrite the summary and next steps."""
    return ask(api, options, "context")


@verb(*WRITING, show=show_result)
def name(api: Api, options: Options) -> object:
    """Have an agent name and summarise the task from its Slack thread."""
    return ask(api, options, "summary")


@verb(TASK, show=table("created_at", "actor", "summary", whole=("summary",)))
def versions(api: Api, options: Options) -> object:
    """List the summary's versions, newest first."""
    return api.get(f"/tasks/{options.task}/context/versions")
