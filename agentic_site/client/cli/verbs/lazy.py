import gc
import sys

from agentic_site.client.cli.output import say
from agentic_site.client.cli.tree import Options, verb
from agentic_site.client.http import Api, Failure


@verb()
def lazy(api: Api, options: Options) -> None:
    """Tasks, runs, workflows and gates on one screen. Press ? there for the keys."""
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise Failure("“agentic lazy” needs a terminal; in a script, use “agentic task list” and the other commands.")
    url = api.url  # This may start the server and say so, which must come before the screen is taken.

    from agentic_site.client.tui.app import Lazy  # noqa: PLC0415 - the CLI's quick start

    (app := Lazy(api, url)).run()
    gc.freeze()  # Collecting the widgets would take most of the time to quit.
    for about, text in app.drafts.items():
        say(f"Not sent ({about}):\n{text}")
    if app.return_code:
        raise Failure("The screen closed on an error.")
