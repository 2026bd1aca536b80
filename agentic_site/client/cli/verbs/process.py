from agentic_site.client.cli.logs import follow_log, show_process
from agentic_site.client.cli.output import table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, task_id, verb
from agentic_site.client.http import Api

PROCESS = arg("process", "the process's id", type=number)


@verb(
    arg("--task", "only this task's", type=task_id),
    arg("--kind", "such as terminal, dev, batch, schedule, setup or check"),
    arg("--active", "only those that have not ended", action="store_true"),
    *PAGED,
    show=table("id", "task_id", "kind", "status", "command"),
)
def list_(api: Api, options: Options) -> object:
    """List processes, newest first."""
    return listed(api, options, "/processes", task_id=options.task, kind=options.kind, active=options.active)


@verb(PROCESS, show=show_process)
def get(api: Api, options: Options) -> object:
    """Show a process with its log."""
    return api.get(f"/processes/{options.process}")


@verb(PROCESS)
def follow(api: Api, options: Options) -> object:
    """Print its log until it ends. Exits 1 if it failed or was stopped."""
    return follow_log(api, options.process, options.format)


@verb(PROCESS, show=show_process)
def stop(api: Api, options: Options) -> object:
    """Stop a process, and all that it started."""
    return api.post(f"/processes/{options.process}/stop")


@verb(PROCESS, show=show_process)
def rerun(api: Api, options: Options) -> object:
    """Start a terminal, a dev server or a batch run again."""
    return api.post(f"/processes/{options.process}/rerun")


@verb(PROCESS, show=show_process)
def let_out(api: Api, options: Options) -> object:
    """Run a command that failed in the sandbox outside it, now and from now on."""
    return api.post(f"/processes/{options.process}/let-out")
