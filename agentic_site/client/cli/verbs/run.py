from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.prompts import PROMPT, send_prompt, show_run
from agentic_site.client.cli.run_output import finished, print_transcript
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, task_id, verb
from agentic_site.client.http import Api


def run_id(text: str) -> int | str:
    """Parse a run's id. An agent has “current” in AGENTIC_RUN_ID."""
    return text if text == "current" else number(text)


RUN = arg("run", "the run's id", type=run_id)


@verb(
    TASK,
    *PROMPT,
    field("--saved-prompt", "in place of --prompt: a one-click prompt's label", metavar="LABEL"),
    field("--fill", "fill in the prompt's variables, such as {title}", action="store_true"),
    field("--view", "issue or pr: tell the agent of those items only"),
    field("--worktree-id", type=number),
    field("--new-session", "start afresh instead of continuing the conversation", action="store_true"),
    field("--session", "continue this session, by the id in “agentic session list”", type=number),
    show=show_run,
)
def create(api: Api, options: Options) -> object:
    """Prompt an agent on a task."""
    more = given(options, "worktree_id", "new_session", "session", "saved_prompt", "fill", "view")
    return send_prompt(api, options, f"/tasks/{options.task}/runs", **more)


@verb(
    arg("task", "the task's id (default: every task and chat)", type=task_id, nargs="?"),
    arg("--status", "queued, running, active, succeeded, failed or cancelled"),
    *PAGED,
    show=table("id", "task_id", "kind", "status", "harness_id", "created_at", "prompt"),
)
def list_(api: Api, options: Options) -> object:
    """List runs, newest first."""
    return listed(api, options, f"/tasks/{options.task}/runs" if options.task else "/runs", status=options.status)


@verb(*PAGED, show=table("id", "task_id", "status", "harness_id", "attempt", "waiting_reason", "prompt"))
def queue(api: Api, options: Options) -> object:
    """List the runs that are active or waiting, and say which workers are alive."""
    workers = [f"{each['host']}:{each['pid']} ({each['slots']} at once)" for each in api.get("/workers")]
    say(f"Workers: {', '.join(workers)}" if workers else "No worker is alive; start one with “agentic worker”.")
    return listed(api, options, "/runs", status="active")


@verb(RUN, show=show_run)
def get(api: Api, options: Options) -> object:
    """Show a run."""
    return api.get(f"/runs/{options.run}")


@verb(RUN, show=show_run)
def wait(api: Api, options: Options) -> object:
    """Wait for a run to end. Exits 1 if it failed or was stopped."""
    return finished(api, options.run)


@verb(RUN, arg("--after", "skip the events up to this seq", type=int, default=0, metavar="SEQ"))
def stream(api: Api, options: Options) -> None:
    """Print a run's transcript as it happens; as JSON, one event a line."""
    print_transcript(api, options.run, options.format, options.after)


@verb(RUN, show=show_run)
def cancel(api: Api, options: Options) -> object:
    """Stop a run."""
    return api.post(f"/runs/{options.run}/cancel")


@verb(RUN, show=show_run)
def retry(api: Api, options: Options) -> object:
    """Send a failed or stopped run's prompt again."""
    return api.post(f"/runs/{options.run}/retry")


@verb(RUN, show=show_run)
def steer(api: Api, options: Options) -> object:
    """Send a queued prompt now, interrupting the turn that it waits behind."""
    return api.post(f"/runs/{options.run}/steer")
