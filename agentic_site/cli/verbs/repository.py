from __future__ import annotations

from agentic_site.cli.client import Api, Failure
from agentic_site.cli.lookups import full_path, repository_id
from agentic_site.cli.output import fields, say, table
from agentic_site.cli.tree import PAGED, Options, arg, field, given, listed, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REPOSITORY = arg("repository", "its id, name or path")
show_list = table("id", "name", "default_branch", "path")


def show_added(added: Any, markdown: bool) -> str:
    return (show_list if isinstance(added, list) else fields())(added, markdown)


@verb(arg("path", nargs="+", type=full_path), field("--name", "default: the folder's"), show=show_added)
def add(api: Api, options: Options) -> object:
    """Register git repositories. With several paths the result is a list."""
    if len(options.path) == 1:
        return api.post("/repositories", {"path": options.path[0], **given(options, "name")})
    if "name" in options:
        raise Failure("--name goes with one path; add the repositories one at a time.")
    result = api.post("/repositories/bulk", {"paths": options.path})
    if result["errors"]:
        raise Failure("\n".join(each["error"] for each in result["errors"]), result["added"])
    return result["added"]


@verb(*PAGED, show=show_list)
def list_(api: Api, options: Options) -> object:
    """List the repositories."""
    return listed(api, options, "/repositories")


@verb(REPOSITORY)
def get(api: Api, options: Options) -> object:
    """Show a repository."""
    return api.get(f"/repositories/{repository_id(api, options.repository)}")


@verb(
    REPOSITORY,
    field("--name"),
    field("--path", "its new place, if you moved it", type=full_path),
    field("--default-branch", "where new worktrees start"),
    field("--review-scan", "default, include or exclude: whether the review scan lists its pull requests"),
)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(
        f"/repositories/{repository_id(api, options.repository)}",
        given(options, "name", "path", "default_branch", "review_scan"),
    )


@verb(
    REPOSITORY,
    field("--copy", "a pattern of ignored files to copy; repeat it, or give '' for none", action="append"),
    field("--setup", "a command to run in each new worktree"),
    field("--teardown", "a command to run when one is removed"),
    field("--dev-server", "a command that serves a worktree on $PORT"),
    field("--sandbox", "bubblewrap, docker IMAGE, podman IMAGE, wrapper COMMAND or none; '' for the default"),
)
def recipe(api: Api, options: Options) -> object:
    """Show or change what makes a new worktree ready to work in."""
    path = f"/repositories/{repository_id(api, options.repository)}/recipe"
    body = given(options, "setup", "teardown", "dev_server", "sandbox") | (
        {"copy_files": "\n".join(options.copy)} if "copy" in options else {}
    )
    return api.patch(path, body) if body else api.get(path)


@verb(
    REPOSITORY,
    field(
        "--command",
        "a default check; repeat it. Replaces the list, and '' empties it",
        action="append",
        dest="commands",
    ),
    field("--method", "how its work lands: squash, merge or rebase, or '' to follow the setting"),
)
def checks(api: Api, options: Options) -> object:
    """Show or change its default checks, and how its work lands."""
    path, body = f"/repositories/{repository_id(api, options.repository)}/rules", given(options, "commands", "method")
    return api.patch(path, body) if body else api.get(path)


@verb(REPOSITORY)
def remove(api: Api, options: Options) -> None:
    """Stop listing a repository. Its folder is not touched."""
    api.delete(f"/repositories/{repository_id(api, options.repository)}")
    say(f"Removed the repository {options.repository}.")
