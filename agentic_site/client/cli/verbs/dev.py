from agentic_site.client.cli.logs import show_process
from agentic_site.client.cli.output import fields
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.tree import TASK, Options, arg, field, given, number, verb
from agentic_site.client.http import Api, Failure

WORKTREE = (TASK, arg("--worktree-id", "where the task has several", type=number))


def path_of(api: Api, options: Options) -> str:
    active = [each["id"] for each in api.get(f"/tasks/{options.task}/worktrees") if each["status"] == "active"]
    if not (found := [pk for pk in active if options.worktree_id in (None, pk)]):
        raise Failure(
            f"Task {options.task} has no such worktree; make one with: agentic worktree create {options.task}"
        )
    return f"/worktrees/{found[0]}/dev-server"


@verb(*WORKTREE, field("--command", "it serves on $PORT, and is kept for the repository"), NO_WAIT, show=show_process)
def start(api: Api, options: Options) -> object:
    """Start a worktree's dev server, and wait until it listens."""
    process = api.post(path_of(api, options), given(options, "command"))
    states = api.watch(f"/processes/{process['id']}")
    while not (options.no_wait or process["preview_url"]):
        if (process := next(states))["ended_at"]:
            raise Failure(f"It ended before it listened. {process['error']}".strip(), process)
    return process


@verb(*WORKTREE, show=show_process)
def stop(api: Api, options: Options) -> object:
    """Stop a worktree's dev server."""
    return api.delete(path_of(api, options))


@verb(*WORKTREE, show=fields("command", "suggestions", "process"))
def status(api: Api, options: Options) -> object:
    """Show its command, what the worktree's files suggest, and its latest process."""
    return api.get(path_of(api, options))
