from agentic_site.client.cli.tree import Options, arg, field, given, text_or_stdin, verb
from agentic_site.client.cli.verbs.monitor import SESSION, path_of
from agentic_site.client.http import Api


@verb(
    SESSION,
    field("--harness-id", "the agent to go on with; without it the handoff is only written"),
    field("--relay", "or that provider, in a terminal, by its relay template", metavar="PROVIDER"),
    field("--note", "what that agent should know or do; - reads standard input", type=text_or_stdin),
    field("--permissions", "edits, ask or auto (default: the harness's)"),
    arg("--force", "although the outside agent seems to be at work still", action="store_true"),
)
def create(api: Api, options: Options) -> object:
    """Write a session's handoff, and continue with another agent in the same folder."""
    return api.post(
        f"{path_of(options)}/handoff", given(options, "harness_id", "relay", "note", "permissions", "force")
    )
