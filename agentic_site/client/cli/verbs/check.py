from agentic_site.client.cli.lookups import repository_id
from agentic_site.client.cli.output import say
from agentic_site.client.cli.task_text import show_checks
from agentic_site.client.cli.tree import TASK, Options, arg, field, given, number, patterns, text_or_stdin, verb
from agentic_site.client.http import Api, JsonObject

CHECK = arg("check", "the check's id", type=number)
COMMAND = (
    field("--command", "it is then met only when this passes in the worktree"),
    field("--repository", "whose worktree that is (default: the task's first)"),
    field("--paths", "run it only for work that changes these, such as web/,*.ts; '' for always", type=patterns),
    field("--retries", "how many more times to run it if it fails (default: 0)", type=int, metavar="N"),
)


def show_check(check: JsonObject, markdown: bool) -> str:
    return show_checks([check], markdown)


def commanded(api: Api, options: Options) -> JsonObject:
    where = {"repository_id": repository_id(api, options.repository)} if "repository" in options else {}
    return given(options, "text", "kind", "command", "paths", "retries") | where


@verb(
    TASK,
    arg("text", nargs="?", default=""),
    field("--kind", "criterion (the default), deliverable or fix"),
    *COMMAND,
    show=show_check,
)
def add(api: Api, options: Options) -> object:
    """Add something that must hold before the task is done."""
    return api.post(f"/tasks/{options.task}/checks", commanded(api, options))


@verb(TASK, show=show_checks)
def list_(api: Api, options: Options) -> object:
    """List a task's checks."""
    return api.rows(f"/tasks/{options.task}/checks")[0]


@verb(CHECK, field("--evidence", "how you know; - reads it from standard input", type=text_or_stdin), show=show_check)
def tick(api: Api, options: Options) -> object:
    """Mark a check as met. With all of them met, the task is in review."""
    return api.post(f"/checks/{options.check}/tick", given(options, "evidence"))


@verb(CHECK, show=show_check)
def untick(api: Api, options: Options) -> object:
    """Mark a check as not met."""
    return api.post(f"/checks/{options.check}/untick")


@verb(CHECK, field("--text", "new words also untick it"), field("--kind"), *COMMAND, show=show_check)
def update(api: Api, options: Options) -> object:
    """Reword a check, or change its kind or command."""
    return api.patch(f"/checks/{options.check}", commanded(api, options))


@verb(CHECK)
def remove(api: Api, options: Options) -> None:
    """Remove a check."""
    api.delete(f"/checks/{options.check}")
    say(f"Removed check {options.check}.")
