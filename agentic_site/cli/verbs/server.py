"""The verbs that need no resource. The backend ones import the rest of the app, late."""

import sys

from agentic_site.cli.client import Api
from agentic_site.cli.tree import Options, arg, verb

PORT = arg("--port", "default: 8600, or the next free one", type=int)
NO_BROWSER = arg("--no-browser", "do not open the login link", action="store_false", dest="browser")


@verb(
    arg("--host", "the address to listen on (default: 127.0.0.1)", default="127.0.0.1"),
    PORT,
    arg("--reload", "restart when the code changes", action="store_true"),
    arg("--no-worker", "leave runs to “agentic worker”", action="store_false", dest="worker"),
    NO_BROWSER,
)
def serve(api: Api, options: Options) -> None:
    """Run the app: the web server and the workers."""
    from agentic_site.server.serve import serve

    serve(options.host, options.port, reload=options.reload, worker=options.worker, browser=options.browser)


@verb()
def worker(api: Api, options: Options) -> None:
    """Run only the workers."""
    from agentic_site.server.serve import work

    work()


@verb(PORT, NO_BROWSER)
def demo(api: Api, options: Options) -> None:
    """Try the app on throw-away data, with a scripted agent."""
    from agentic_site.demo import serve_demo

    serve_demo(options.port, options.browser)


@verb(NO_BROWSER, show=lambda link, markdown: link["url"])
def open_(api: Api, options: Options) -> object:
    """Print a login link, and open it when on a terminal."""
    link = api.post("/login-links")
    if options.browser and sys.stdout.isatty():
        from agentic_site.server.serve import open_in_browser

        open_in_browser(link["url"])
    return link


@verb()
def info(api: Api, options: Options) -> object:
    """Show the data folder, the queue and which agents are installed."""
    from agentic_site.server.info import describe_installation

    return describe_installation()


@verb()
def health(api: Api, options: Options) -> object:
    """Check that the server answers."""
    return api.get("/health")
