from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, say, table
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, field, given, listed, number, task_id, verb
from agentic_site.client.http import Api, JsonObject

SESSION = arg("session", "the agent's id for it, or the one in the list")


def with_links(session: JsonObject) -> JsonObject:
    links = {link["id"]: link.get("url") or link["command"] for link in session["links"]}
    return {**session, "command": "", **links, "links": None}


def show_session(session: JsonObject, markdown: bool) -> str:
    return fields()(with_links(session), markdown)


def show_sessions(sessions: list[JsonObject], markdown: bool) -> str:
    show = table("id", "harness_id", "session_id", "label", "command", whole=("session_id", "command"))
    return show([with_links(each) for each in sessions], markdown)


@verb(
    TASK,
    arg("session_id", "the agent's id for it"),
    field("--harness-id", "default: the task's"),
    field("--cwd", "the folder that it works in (default: the task's worktree, else its repository)", type=full_path),
    field("--label"),
    show=show_session,
)
def add(api: Api, options: Options) -> object:
    """Attach a session that was started elsewhere."""
    return api.post(f"/tasks/{options.task}/sessions", given(options, "session_id", "harness_id", "cwd", "label"))


@verb(TASK, *PAGED, show=show_sessions)
def list_(api: Api, options: Options) -> object:
    """List a task's sessions, newest first."""
    return listed(api, options, f"/tasks/{options.task}/sessions")


@verb(TASK, SESSION, show=show_session)
def get(api: Api, options: Options) -> object:
    """Show a session, and how to reopen it."""
    return api.get(f"/tasks/{options.task}/sessions/{options.session}")


@verb(TASK, SESSION)
def remove(api: Api, options: Options) -> None:
    """Stop listing and continuing a session. Its runs are kept."""
    api.delete(f"/tasks/{options.task}/sessions/{options.session}")
    say(f"Removed the session {options.session}.")


def show_agents(agents: list[JsonObject], markdown: bool) -> str:
    def commands(agent: JsonObject) -> str:
        return "; ".join(f"{each['pid']}: {each['command']}" for each in agent["commands"])

    rows = [each | {"background": commands(each)} for each in agents]
    return table("id", "task_id", "session", "harness_id", "state", "memory", "background")(rows, markdown)


@verb(arg("task", "the task's id (default: every task and chat)", type=task_id, nargs="?"), *PAGED, show=show_agents)
def live(api: Api, options: Options) -> object:
    """List the agents that are up, with their background commands."""
    return listed(api, options, "/live-agents", task_id=options.task)


@verb(
    arg("agent", "its id in “agentic session live”", type=number),
    arg("--command", "stop only this background command", type=number, metavar="PID", dest="pid"),
)
def stop(api: Api, options: Options) -> None:
    """End an idle agent with its background commands. The next prompt starts it again."""
    api.delete(f"/live-agents/{options.agent}" + (f"/commands/{options.pid}" if options.pid else ""))
    say(f"Stopped the command {options.pid}." if options.pid else f"Stopped the agent {options.agent}.")
