from agentic_site.cli.client import Api
from agentic_site.cli.logs import LAUNCH, follow_log, launch_body, show_process
from agentic_site.cli.procedures import NO_WAIT
from agentic_site.cli.tree import Options, arg, text_or_stdin, verb


@verb(
    arg("prompt", "what to do; - reads it from standard input", type=text_or_stdin), *LAUNCH, NO_WAIT, show=show_process
)
def batch(api: Api, options: Options) -> object:
    """Run an agent's own program once, with no questions, and print its output."""
    process = api.post("/batches", launch_body(options))
    return process if options.no_wait else follow_log(api, process["id"], options.format)
