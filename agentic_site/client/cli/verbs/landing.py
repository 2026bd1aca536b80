from agentic_site.client.cli.output import table
from agentic_site.client.cli.procedures import NO_WAIT, REVERT_MESSAGE, outcome, show_procedure
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, task_id, verb
from agentic_site.client.http import Api

LANDING = arg("landing", "the landing's id", type=number)


@verb(
    arg("task", "default: every task", type=task_id, nargs="?"),
    *PAGED,
    show=table("id", "task_id", "kind", "status", "message", "error"),
)
def list_(api: Api, options: Options) -> object:
    """List landings, reverts and pushes to pull requests, newest first."""
    return listed(api, options, "/landings", task_id=options.task)


@verb(LANDING, show=show_procedure)
def get(api: Api, options: Options) -> object:
    """Show a landing with its steps."""
    return api.get(f"/landings/{options.landing}")


@verb(LANDING, show=show_procedure)
def stop(api: Api, options: Options) -> object:
    """Stop a landing whose branch has not moved yet."""
    return api.post(f"/landings/{options.landing}/stop")


@verb(LANDING, show=show_run)
def fix(api: Api, options: Options) -> object:
    """Send its conflict or failure to the agent."""
    return api.post(f"/landings/{options.landing}/fix")


@verb(LANDING, REVERT_MESSAGE, NO_WAIT, show=show_procedure)
def revert(api: Api, options: Options) -> object:
    """Undo a landing with a new commit."""
    return outcome(
        api, options, "/landings", api.post(f"/landings/{options.landing}/revert", {"message": options.message})
    )


@verb(
    arg("task", "default: every task", type=task_id, nargs="?"),
    *PAGED,
    show=table("id", "task_id", "status", "ahead_task_ids", "error"),
)
def ahead(api: Api, options: Options) -> object:
    """List the checks that ran before a landing's turn, each with the tasks that it was on top of."""
    return listed(api, options, "/trials", task_id=options.task)
