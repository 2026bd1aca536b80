from agentic_site.client.cli.logs import LAUNCH, launch_body
from agentic_site.client.cli.output import fields
from agentic_site.client.cli.tree import Options, field, number, text_or_stdin, verb
from agentic_site.client.http import Api


@verb(
    *LAUNCH,
    field("--prompt", "the agent's first prompt", type=text_or_stdin),
    field("--resume", "a session's id, from “agentic session list”", type=number, metavar="SESSION"),
    show=fields("id", "cwd", "command", "url"),
)
def terminal(api: Api, options: Options) -> object:
    """Open a terminal, and print its page. It has your shell, or an agent in its own interface."""
    resumed = getattr(options, "resume", None)
    process = api.post(f"/sessions/{resumed}/terminal") if resumed else api.post("/terminals", launch_body(options))
    return process | {"url": f"{api.url}/process/{process['id']}"}
