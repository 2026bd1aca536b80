from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.prompts import show_run
from agentic_site.client.cli.tree import (
    PAGED,
    TASK,
    Options,
    arg,
    count,
    field,
    given,
    listed,
    number,
    task_id,
    text_or_stdin,
    verb,
)
from agentic_site.client.cli.verbs.review_queue import decide, findings, queue, report, scan, share, show, start  # noqa: F401
from agentic_site.client.http import Api

WHICH = field("--item", "the pull request, where the task has several", type=number, dest="item_id", metavar="ITEM")
FILE = (
    arg("path", "from the top of the worktree"),
    field("--worktree-id", "default: the newest of the task's first repository", type=number),
)


@verb(
    TASK,
    *FILE,
    arg("line", type=count),
    arg("text", "- reads it from standard input", type=text_or_stdin),
    field("--removed", "the line is one of the base's", action="store_true", dest="is_removed_line"),
)
def comment(api: Api, options: Options) -> object:
    """Comment on a line of the diff. It is a draft until the review is sent."""
    return api.post(
        f"/tasks/{options.task}/line-comments", given(options, "path", "worktree_id", "line", "text", "is_removed_line")
    )


@verb(TASK, *PAGED, show=table("id", "path", "line", "run_id", "text"))
def list_(api: Api, options: Options) -> object:
    """List the comments on lines. One without a run is a draft."""
    return listed(api, options, f"/tasks/{options.task}/line-comments")


@verb(arg("comment", "the draft's id", type=number))
def remove(api: Api, options: Options) -> None:
    """Remove a draft comment."""
    api.delete(f"/line-comments/{options.comment}")
    say("Removed.")


@verb(TASK, arg("text", "anything about the whole", nargs="?", default="", type=text_or_stdin), show=show_run)
def send(api: Api, options: Options) -> object:
    """Send the drafts to the agent as one follow-up. Each becomes a fix check."""
    return api.post(f"/tasks/{options.task}/review", given(options, "text"))


@verb(TASK, *FILE, field("--undo", action="store_false", dest="viewed"))
def viewed(api: Api, options: Options) -> None:
    """Mark a file as viewed, until it changes."""
    api.post(f"/tasks/{options.task}/diff/viewed", given(options, "path", "worktree_id", "viewed"))


@verb(TASK, *FILE)
def discard(api: Api, options: Options) -> object:
    """Make a file as it is in the base, after saving a checkpoint."""
    saved = api.post(f"/tasks/{options.task}/diff/discard", given(options, "path", "worktree_id"))
    say(f"Undo with: agentic checkpoint restore {saved['checkpoint_id']}")
    return saved


@verb(TASK, show=table("id", "author", "about", "is_new", "is_sent", "text"))
def feedback(api: Api, options: Options) -> object:
    """List the failed CI jobs and the comments of the task's open pull requests."""
    return api.get(f"/tasks/{options.task}/pull-request/feedback")


@verb(TASK, arg("ids", "as “feedback” lists them (default: all that are new)", nargs="*"), show=show_run)
def forward(api: Api, options: Options) -> object:
    """Send that feedback to the agent, each point once."""
    return api.post(f"/tasks/{options.task}/pull-request/feedback", {"ids": options.ids or None})


@verb(
    arg("task", "default: every task's open ones", type=task_id, nargs="?"),
    *PAGED,
    show=table("task_id", "item_id", "state", "ci", "url", whole=("url",)),
)
def pulls(api: Api, options: Options) -> object:
    """List the pull requests of your tasks, as last fetched."""
    return listed(api, options, "/pull-requests", task_id=options.task)


@verb(TASK, WHICH, show=show_run)
def fix_ci(api: Api, options: Options) -> object:
    """Send the failed CI jobs of the task's pull request to the agent, with their logs."""
    return api.post(f"/tasks/{options.task}/pull-request/fix", given(options, "item_id"))


@verb(TASK, WHICH, field("--method", "squash, merge or rebase (default: the repository's)"))
def merge(api: Api, options: Options) -> None:
    """Merge the task's pull request, which then closes the task."""
    api.post(f"/tasks/{options.task}/pull-request/merge", given(options, "item_id", "method"))
    say("Merged.")
