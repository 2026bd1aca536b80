from urllib.parse import quote

from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, say, section, table
from agentic_site.client.cli.prompts import cost_of, show_run
from agentic_site.client.cli.tree import PAGED, Options, arg, count, listed, task_id, verb
from agentic_site.client.http import Api, Failure, JsonObject

SESSION = arg("session", "its id in “agentic monitor list”, or its agent's id for it")
TOKENS = ("input_tokens", "cached_tokens", "output_tokens")
SPEAKERS = {"user": "You", "message": "Agent", "error": "Error"}


def path_of(options: Options) -> str:
    return f"/monitor/sessions/{quote(options.session.removeprefix('#'), safe='')}"


def in_words(session: JsonObject) -> JsonObject:
    used, size = session["context_used"], session["context_size"]
    return session | {
        "tokens": session["input_tokens"] and session["input_tokens"] + session["output_tokens"],
        "context": f"{round(100 * used / size)}%" if used and size else used,
        "cost": cost_of(session["cost"], False),
    }


def show_sessions(sessions: list[JsonObject], markdown: bool) -> str:
    names = ("id", "provider", "state", "active_at", "project", "branch", "task_id", "tokens", "context", "cost")
    return table(*names, "title")([in_words(each) for each in sessions], markdown)


def show_entry(entry: JsonObject) -> str:
    if entry["type"] == "tool_call":
        return f"  [{entry['data']['status']}] {entry['data'].get('command') or entry['text']}"
    return f"{SPEAKERS[entry['type']]}: {entry['text']}" if entry["type"] in SPEAKERS else ""


def show_session(session: JsonObject, markdown: bool) -> str:
    names = ("id", "title", "provider", "session_id", "state", "active_at", "folder", "branch", "model", "task_id")
    plan = "\n".join(
        f"- [{'x' if each['status'] == 'completed' else ' '}] {each['content']}" for each in session["plan"]
    )
    said = "\n".join(filter(None, map(show_entry, session.get("transcript", []))))
    facts = fields(*names, *TOKENS, "context", "cost")(in_words(session), markdown)
    return facts + section("Plan", plan, markdown) + section("Transcript", said, markdown)


def show_totals(report: JsonObject, markdown: bool) -> str:
    def rows(found: list[JsonObject], *names: str) -> str:
        priced = [each | {"cost": cost_of(each["cost"], each["sessions_without_cost"])} for each in found]
        return table(*names, "sessions", *TOKENS, "cost", whole=("project",))(priced, markdown) if found else ""

    groups = [
        section(f"By {name}", rows(report[f"{name}s"], name), markdown) for name in ("provider", "project", "day")
    ]
    return rows([report["total"]]) + "".join(groups)


def say_if_reading(api: Api) -> None:
    if (progress := api.get("/monitor/progress"))["pending"]:
        say(f"Still reading {progress['pending']} of {progress['logs']} logs, so this is not all.")


@verb(
    arg("--provider", "claude, codex, pi, opencode or gemini"),
    arg("--state", "working, waiting or idle"),
    arg("--project", "a repository's path", type=full_path),
    arg("--task", "only this task's", type=task_id),
    arg("--search", "words in the title or the transcript", metavar="WORDS"),
    *PAGED,
    show=show_sessions,
)
def list_(api: Api, options: Options) -> object:
    """List sessions, ours and outside ones, by last activity."""
    filters = {"provider": options.provider, "state": options.state, "project": options.project}
    return listed(api, options, "/monitor/sessions", task_id=options.task, q=options.search, **filters)


@verb(
    SESSION,
    arg("--entries", "how many of the latest (default: 40)", type=count, default=40, metavar="N"),
    show=show_session,
)
def show(api: Api, options: Options) -> object:
    """Show a session, its plan and the end of its transcript."""
    path = path_of(options)
    return api.get(path) | {"transcript": api.get(f"{path}/transcript", limit=options.entries)}


@verb(SESSION, show=lambda changes, markdown: changes["patch"])
def diff(api: Api, options: Options) -> object:
    """Show what has changed in a session's folder, with the files that git does not track yet."""
    if (changes := api.get(f"{path_of(options)}/diff"))["is_cut"]:
        say("The diff is cut at 500 kB.")
    return changes


@verb(
    SESSION,
    arg("text", "anything about the whole", nargs="?", default=""),
    arg("--on", "a comment on a line; repeatable", nargs=2, action="append", default=[], metavar=("PATH:LINE", "TEXT")),
    arg("--force", "go on although the outside agent seems to be at work", action="store_true"),
    show=show_run,
)
def review(api: Api, options: Options) -> object:
    """Send comments on a session's diff to its agent, which goes on here."""
    comments = []
    for place, text in options.on:
        path, _colon, line = place.rpartition(":")
        if not path or not line.isdecimal():
            raise Failure(f"Give the line as PATH:LINE, such as app.py:12, not “{place}”.")
        comments.append({"path": path, "line": int(line), "text": text})
    return api.post(f"{path_of(options)}/review", {"text": options.text, "comments": comments, "force": options.force})


@verb(SESSION, show=fields("id", "title", "task_id"))
def make_task(api: Api, options: Options) -> object:
    """Make a task of a session, and attach the session to it."""
    return api.post(f"{path_of(options)}/task", {})


@verb(SESSION, show=fields("id", "cwd", "command", "url"))
def resume(api: Api, options: Options) -> object:
    """Resume a session in a terminal, in its agent's own interface, and print that page."""
    process = api.post(f"{path_of(options)}/terminal")
    return process | {"url": f"{api.url}/process/{process['id']}"}


@verb(arg("--days", "default: 30", type=count, default=30), show=show_totals)
def totals(api: Api, options: Options) -> object:
    """Show tokens and cost by provider, project and day."""
    say_if_reading(api)
    return api.get("/monitor/totals", days=options.days)
