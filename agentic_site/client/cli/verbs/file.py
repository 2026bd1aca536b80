from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, TASK, Options, arg, listed, number, verb
from agentic_site.client.http import Api

WORKTREE = arg("--worktree-id", "where the task has several", type=number)


@verb(TASK, arg("words", "only paths that have each of them", nargs="*"), WORKTREE, *PAGED, show=table("path"))
def list_(api: Api, options: Options) -> object:
    """List the files of a task's worktree that git does not ignore."""
    query = {"q": " ".join(options.words), "worktree_id": options.worktree_id}
    return listed(api, options, f"/tasks/{options.task}/files", **query)


@verb(TASK, arg("text", "letter case counts only if it has a capital"), WORKTREE, show=table("path", "line", "text"))
def search(api: Api, options: Options) -> object:
    """Find the lines that hold a text."""
    found = api.get(f"/tasks/{options.task}/files/search", q=options.text, worktree_id=options.worktree_id)
    if found["has_more"]:
        say(f"Showing the first {len(found['rows'])}; search for a longer text.")
    return found["rows"]


@verb(
    TASK, arg("path", "from the top of the worktree"), WORKTREE, show=lambda file, markdown: file["text"].rstrip("\n")
)
def get(api: Api, options: Options) -> object:
    """Print a text file."""
    return api.get(f"/tasks/{options.task}/file", path=options.path, worktree_id=options.worktree_id)
