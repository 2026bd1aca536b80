"""The verbs that belong to no resource, such as `serve` and `doctor`."""

# ruff: noqa: PLC0415 - the CLI's quick start
import os
import sys

from agentic_site.client.cli.output import fields, say
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure, JsonObject, Refusal
from agentic_site.config import home

PORT = arg("--port", "default: 8600, or the next free one", type=int)
NO_BROWSER = arg("--no-browser", "do not open the login link", action="store_false", dest="browser")


@verb(
    arg("--host", "the address to listen on (default: 127.0.0.1)", default="127.0.0.1"),
    PORT,
    arg("--reload", "restart when the code changes", action="store_true"),
    arg("--no-worker", "leave runs to “agentic worker”", action="store_false", dest="worker"),
    arg(
        "--web",
        "how many web processes serve at once (default: 1)",
        type=int,
        choices=range(1, 17),
        default=1,
        metavar="N",
    ),
    NO_BROWSER,
    arg("--no-link", "print no login link, as when the output is kept as a log", action="store_false", dest="link"),
    arg("--no-tray", "start no tray icon and no hotkey", action="store_false", dest="tray"),
)
def serve(api: Api, options: Options) -> None:
    """Run the app: the web server and the workers."""
    from agentic_site.server.serve import serve

    serve(
        options.host,
        options.port,
        reload=options.reload,
        worker=options.worker,
        browser=options.browser,
        webs=options.web,
        link=options.link,
        tray=options.tray,
    )


@verb()
def stop(api: Api, options: Options) -> None:
    """Stop the server of this data folder. Its runs go on at the next start."""
    from agentic_site.client.local_server import stop_server

    say("Stopped." if stop_server() else "No server is running.")


@verb()
def worker(api: Api, options: Options) -> None:
    """Run only the workers. With AGENTIC_SHARED_SECRET it works for a home on another host."""
    from agentic_site.server.serve import work

    work()


@verb(PORT, NO_BROWSER)
def demo(api: Api, options: Options) -> None:
    """Try the app on throw-away data, with a scripted agent."""
    from agentic_site.server.demo import serve_demo

    serve_demo(options.port, options.browser)


@verb(
    NO_BROWSER,
    arg("--local", "with the address that this command uses, not the public URL", action="store_true"),
    show=lambda link, markdown: link["url"],
)
def open_(api: Api, options: Options) -> object:
    """Print a login link, and open it when on a terminal."""
    link = api.post("/login-links", local=options.local)
    if options.browser and sys.stdout.isatty():
        from agentic_site.server.serve import open_in_browser

        open_in_browser(link["url"])
    return link


@verb()
def info(api: Api, options: Options) -> object:
    """Show the data folder, the queue and which agents are installed."""
    from agentic_site.server.offline import set_up_django

    set_up_django()
    from agentic_site.server.info import describe_installation

    return describe_installation()


def show_health(health: JsonObject, markdown: bool) -> str:
    findings = [{"name": name, "remedy": "", **each} for name, each in health.get("checks", {}).items()]
    return show_findings(findings, markdown) or fields()(health, markdown)


@verb(
    arg("--details", "also the database, workers, queue and disk; exits 1 if one has failed", action="store_true"),
    show=show_health,
)
def health(api: Api, options: Options) -> object:
    """Check that the server answers, and that its disk is not full. It starts none."""
    api.may_start = False
    try:
        answer = api.get("/health/details" if options.details else "/health")
    except Refusal as refusal:
        raise Failure(str(refusal), refusal.answer if "checks" in refusal.answer else None) from None
    if answer["status"] == "failed":
        raise Failure(answer["detail"], answer)
    return answer


def show_findings(findings: list[dict[str, str]], markdown: bool) -> str:
    return "\n".join(
        f"{'- ' * markdown}{each['status']:8}{each['name']}: {each['detail']}"
        + "".join(f"\n        {line}" for line in each["remedy"].splitlines())
        for each in findings
    )


@verb(show=show_findings)
def doctor(api: Api, options: Options) -> object:
    """Check git, the agents, tokens, workers, disk and extensions. Exits 1 if one has failed."""
    api.may_start = False
    if home.running_server() or getattr(options, "api_url", None) or os.environ.get("AGENTIC_API_URL"):
        findings = api.get("/doctor")  # What counts is the server's PATH and environment.
    else:
        from agentic_site.server.offline import set_up_django

        set_up_django()
        from agentic_site.server.doctor import examine_without_server

        findings = examine_without_server()
    if failed := [each["name"] for each in findings if each["status"] == "failed"]:
        raise Failure(f"Failed: {', '.join(failed)}.", findings)
    return findings


@verb()
def mcp(api: Api, options: Options) -> None:
    """Serve the MCP tools on standard input and output, with an agent's rights."""
    if url := getattr(options, "api_url", None):
        os.environ["AGENTIC_API_URL"] = url
    from agentic_site.client.mcp.server import server

    server.run()


@verb(
    arg("agent", choices=("claude", "codex", "opencode", "pi", "gemini"), type=str.lower),
    arg("--remove", "take them out again", action="store_true"),
    arg("--dry-run", "only show what would change", action="store_true"),
    show=lambda changes, markdown: "\n".join(
        f"{each['action']}: {each['path']}\n{each['diff']}".rstrip() for each in changes
    ),
)
def setup(api: Api, options: Options) -> object:
    """Give an agent Agentic's skills and MCP tools, also when you start it yourself."""
    from agentic_site.client.skills.install import set_up

    return set_up(options.agent, options.remove, options.dry_run)


@verb(arg("shell", choices=("bash", "zsh", "fish", "tcsh")))
def completion(api: Api, options: Options) -> None:
    """Print the script that completes commands in a shell. Save it where that shell loads completions."""
    import shtab

    from agentic_site.client.cli import whole_parser

    print(shtab.complete(whole_parser(), options.shell))
