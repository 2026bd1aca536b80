from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import Options, arg, field, given, task_id, text_or_stdin, verb
from agentic_site.client.http import Api


@verb(arg("--task", "only those that this task offers", type=task_id), show=table("label", "kind", "template"))
def list_(api: Api, options: Options) -> object:
    """List the one-click prompts. “run create --saved-prompt LABEL” runs one."""
    return api.get("/prompts", task_id=options.task)


@verb(arg("label"), arg("template", type=text_or_stdin), field("--kind", "issue, pull_request or task (the default)"))
def set_(api: Api, options: Options) -> object:
    """Add a prompt, or replace the one with that label."""
    return api.post("/prompts", given(options, "label", "template", "kind"))


@verb(arg("label"))
def remove(api: Api, options: Options) -> None:
    """Remove a prompt."""
    api.delete(f"/prompts/{options.label}")
    say("Removed.")
