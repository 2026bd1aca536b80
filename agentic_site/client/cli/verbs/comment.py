from agentic_site.client.cli.output import say
from agentic_site.client.cli.task_text import show_comments
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, given, listed, number, text_or_stdin, verb
from agentic_site.client.http import Api

COMMENT = arg("comment", "the comment's id", type=number)
TEXT = arg("text", "Markdown; - reads it from standard input", type=text_or_stdin)


@verb(TASK, TEXT)
def add(api: Api, options: Options) -> object:
    """Comment on a task."""
    return api.post(f"/tasks/{options.task}/comments", given(options, "text"))


@verb(TASK, *PAGED, show=show_comments)
def list_(api: Api, options: Options) -> object:
    """List a task's comments, oldest first."""
    return listed(api, options, f"/tasks/{options.task}/comments")


@verb(COMMENT, TEXT)
def update(api: Api, options: Options) -> object:
    """Replace a comment's text. The timeline keeps the old one."""
    return api.patch(f"/comments/{options.comment}", given(options, "text"))


@verb(COMMENT)
def remove(api: Api, options: Options) -> None:
    """Remove a comment."""
    api.delete(f"/comments/{options.comment}")
    say(f"Removed comment {options.comment}.")
