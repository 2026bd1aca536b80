from agentic_site.client.cli.lookups import here, repository_id
from agentic_site.client.cli.output import say
from agentic_site.client.cli.prompts import FOLLOWING, SENDING, follow_run, prompt_body, show_run
from agentic_site.client.cli.tree import Options, arg, field, given, text_or_stdin, verb
from agentic_site.client.http import Api


@verb(
    arg("prompt", "what you want; - reads it from standard input", type=text_or_stdin),
    arg("--repository", "its name, id or path (default: the one that you are in)"),
    field("--title", "the task's title (default: the start of the prompt)"),
    field("--harness-id", "the agent (default: the one of the last task that you started)"),
    *SENDING,
    *FOLLOWING,
    show=show_run,
)
def do(api: Api, options: Options) -> object:
    """Make a task, its worktree and its first run from one prompt."""
    place = {"here": here(), "repository_id": options.repository and repository_id(api, options.repository)}
    run = api.post("/start", {**prompt_body(options), **given(options, "title"), **place})
    say(f"Started task {run['task_id']}: {api.url}/task/{run['task_id']}")
    return follow_run(api, options, run)
