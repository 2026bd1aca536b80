# ruff: noqa: PLC0415 - the CLI's quick start
import os

from agentic_site.client.cli.logs import follow_log, show_process
from agentic_site.client.cli.output import say, section, table
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure, JsonObject


def show_updates(report: JsonObject, markdown: bool) -> str:
    if "app" not in report:
        return show_process(report, markdown)
    app = report["app"]
    verdict = {
        "current": "It is the newest.",
        "behind": f"{app['newest']} is newer. {app['obstacle'] or 'To install it: ' + app['command']}",
        "updated": "It was updated.",
        "failed": "It could not be checked.",
    }[app["status"]]
    lines = [f"Agentic {app['installed']}, from {app['source'] or 'an unknown source'} ({app['installer']})", verdict]
    rows = [
        {
            "agent": harness["id"],
            "package": each.get("name"),
            "installed": each.get("installed"),
            "newest": each.get("newest"),
            "note": each.get("error") or each["obstacle"] or f"agentic update {harness['id']}" * each["is_behind"],
        }
        for harness in report["harnesses"]
        for each in harness["packages"] or [{"obstacle": harness["obstacle"]}]
    ]
    agents = table(*rows[0], whole=("note",))(rows, markdown) if rows else ""
    return "\n".join([*lines, *(f"- {each}" for each in app["changes"])]) + section("Agents", agents, markdown)


@verb(
    arg("harness", "update this agent, and not the app", nargs="?", metavar="HARNESS"),
    arg("--check", "only say what is newer", action="store_true"),
    show=show_updates,
)
def update(api: Api, options: Options) -> object:
    """Say what is newer, back up, and upgrade Agentic from where it was installed. A running server is restarted."""
    if os.environ.get("AGENTIC_ACTOR") == "agent" or os.environ.get("AGENTIC_RUN_ID") or _has_run_token():
        raise Failure("Only a person can update Agentic or an agent.")
    if options.harness and options.check:
        raise Failure("--check covers all agents, so name none.")
    if options.harness:
        if process := api.post(f"/updates/harnesses/{options.harness}"):
            return follow_log(api, process["id"], options.format)
        say(f"{options.harness} is the newest already.")
        return None
    api.may_start = False
    if getattr(options, "api_url", None) or os.environ.get("AGENTIC_API_URL"):
        if options.check:
            return api.post("/updates/check")
        raise Failure("Agentic is updated on its own machine, without --api-url or AGENTIC_API_URL.")
    from agentic_site.server.offline import set_up_django

    set_up_django()
    from agentic_site.server.updates.offline import update_app

    return update_app(api, options.check)


def _has_run_token() -> bool:
    return os.environ.get("AGENTIC_TOKEN", "").strip().startswith("run-")
