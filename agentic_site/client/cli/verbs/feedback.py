from agentic_site.client.cli.output import fields, section, table
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.pull_requests import PULL, Pull, whole_listing
from agentic_site.client.cli.tree import PAGED, Options, arg, given, verb
from agentic_site.client.cli.verbs.review_queue import AGENT, start_workflow
from agentic_site.client.cli.verbs.workflow import WAIT, show_status
from agentic_site.client.http import Api, JsonObject

FEEDBACK = (arg("id", "such as comment-9002"), arg("--pr", "needed only where several have that id", type=Pull))
FILTERS = {
    "repository": "owner/name",
    "author": "a login",
    "recommendation": "implement, reject, clarify or no-action",
    "status": "pending, implement, decline or defer",
    "kind": "review-comment, review or issue-comment",
}


def _show_list(listed: JsonObject, markdown: bool) -> str:
    columns = table("feedback_id", "repo", "pr", "author", "recommendation", "status", "run_state", "title")
    return columns(listed["items"], markdown) if listed["items"] else "None."


def _show_one(item: JsonObject, markdown: bool) -> str:
    names = "feedback_id title pr_url author kind recommendation confidence status run_state path"
    sections = "".join(section(name, text, markdown) for name, text in item["sections"].items())
    return fields(*names.split())(item, markdown) + sections


@verb(
    arg("--pr", "owner/name#number, or its URL", type=Pull),
    *(arg(f"--{name}", f"{values}; several with commas") for name, values in FILTERS.items()),
    arg("--state", "of the pull request: active (default), closed or all", default="active"),
    *PAGED,
    show=_show_list,
)
def list_(api: Api, options: Options) -> object:
    """List the analysed comments, undecided ones first."""
    return whole_listing(api, options, "/feedback", "items", **given(options, "pr", "state", *FILTERS))


@verb(*FEEDBACK, show=_show_one)
def show(api: Api, options: Options) -> object:
    """Show a comment with its analysis."""
    return api.get(f"/feedback/{options.id}", pr=options.pr)


@verb(*FEEDBACK, arg("decision", type=str.lower, choices=("implement", "decline", "defer", "reset")), show=_show_one)
def decide(api: Api, options: Options) -> object:
    """Write your decision to its file."""
    body = {"decision": None if options.decision == "reset" else options.decision}
    return api.post(f"/feedback/{options.id}/decision", body, pr=options.pr)


@verb(PULL, *AGENT, WAIT, show=show_status)
def triage(api: Api, options: Options) -> object:
    """Have an agent analyse a pull request's new comments. It only reads."""
    return start_workflow(api, options, "triage-feedback")


@verb(PULL, show=show_run)
def carry_out(api: Api, options: Options) -> object:
    """Give the agent what you have decided to implement or decline."""
    return api.post("/feedback/carry-out", {"repository": options.pull.repository, "number": options.pull.number})
