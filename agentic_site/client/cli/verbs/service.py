# ruff: noqa: PLC0415 - the CLI's quick start
from agentic_site.client.cli.output import fields, say
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure

WORKER = arg("--worker", "the service of “agentic worker”, not that of the server", action="store_true")


@verb(
    WORKER,
    arg("--host", "as for “agentic serve”"),
    arg("--port", "as for “agentic serve”", type=int),
    arg("--no-worker", "as for “agentic serve”", action="store_true"),
    arg("--no-start", "only write the file", action="store_false", dest="start"),
    arg("--dry-run", "only show the file", action="store_true"),
    show=lambda service, markdown: service.get("content") or fields()(service, markdown),
)
def install(api: Api, options: Options) -> object:
    """Start the service now, at each login, and when it fails. Run this again to change its options or PATH."""
    from agentic_site.server.service import install as installing

    arguments = [f"--{name}={value}" for name in ("host", "port") if (value := getattr(options, name)) is not None]
    arguments += ["--no-worker"] * options.no_worker
    if options.worker and arguments:
        raise Failure("--host, --port and --no-worker are the server's, so leave them out with --worker.")
    if options.port is not None and not 0 < options.port < 65536:
        raise Failure("Give a port from 1 to 65535.")
    return installing.install(options.worker, arguments, start=options.start, is_dry=options.dry_run)


@verb(WORKER)
def uninstall(api: Api, options: Options) -> None:
    """Stop the service and remove its file. Your data stays."""
    from agentic_site.server.service import install as installing

    say("Removed the service." if installing.uninstall(options.worker) else "That service is not installed.")


@verb(WORKER)
def status(api: Api, options: Options) -> object:
    """Show its state, its file and how to read its log. Exits 1 unless it is running."""
    from agentic_site.server.service import install as installing

    return installing.require_running(options.worker)
