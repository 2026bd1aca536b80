from agentic_site.client.cli.logs import LAUNCH, follow_log, launch_body, show_process
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.tree import Options, arg, text_or_stdin, verb
from agentic_site.client.http import Api


@verb(
    arg("prompt", "what to do; - reads it from standard input", type=text_or_stdin), *LAUNCH, NO_WAIT, show=show_process
)
def batch(api: Api, options: Options) -> object:
    """Run an agent's own program once, with no questions, and print its output."""
    process = api.post("/batches", launch_body(options))
    return process if options.no_wait else follow_log(api, process["id"], options.format)
