import argparse

from agentic_site.client.cli.lookups import full_path, repository_id
from agentic_site.client.cli.output import fields, is_at_a_terminal, say, table
from agentic_site.client.cli.preparation_output import ask_to_prepare, prepare_and_wait, show_preparation
from agentic_site.client.cli.procedures import NO_WAIT
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, patterns, verb
from agentic_site.client.http import Api, Failure, JsonObject

REPOSITORY = arg("repository", "its id, name or path")
show_list = table("id", "name", "default_branch", "path")


class ForLastCommand(argparse.Action):
    """An option that belongs to the --command before it."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: Options, value: object, flag: str | None = None
    ) -> None:
        if "commands" not in options:
            parser.error(f"put {flag} after the --command that it is for")
        vars(options).setdefault("for_commands", {}).setdefault(options.commands[-1], {})[self.dest] = value


def show_added(added: JsonObject | list[JsonObject], markdown: bool) -> str:
    rows = added if isinstance(added, list) else [added]
    plain = (
        show_list(rows, markdown)
        if isinstance(added, list)
        else fields(*(each for each in added if each != "preparation"))(added, markdown)
    )
    return "\n\n".join(
        [plain, *(show_preparation(each["preparation"], markdown) for each in rows if "preparation" in each)]
    )


@verb(
    arg("path", nargs="+", type=full_path),
    field("--name", "default: the folder's"),
    field(
        "--prepare",
        "accept the proposed setup and checks, and try them (default: ask on a terminal)",
        action=argparse.BooleanOptionalAction,
    ),
    show=show_added,
)
def add(api: Api, options: Options) -> object:
    """Register git repositories. With several paths the result is a list."""
    if len(options.path) == 1:
        added, errors = [api.post("/repositories", {"path": options.path[0], **given(options, "name")})], []
    elif "name" in options:
        raise Failure("--name goes with one path; add the repositories one at a time.")
    else:
        bulk = api.post("/repositories/bulk", {"paths": options.path})
        added, errors = bulk["added"], [each["error"] for each in bulk["errors"]]
    asks = "prepare" not in options and is_at_a_terminal()
    for each in added:
        expected = ask_to_prepare(api, each) if asks else ""
        if expected or getattr(options, "prepare", False):
            try:
                each["preparation"] = prepare_and_wait(api, each["id"], expected=expected)
            except Failure as failure:
                each |= {"preparation": failure.result} if failure.result else {}
                errors.append(str(failure))
    result = added if len(options.path) > 1 else added[0]
    if errors:
        raise Failure("\n".join(errors), result)
    return result


@verb(
    REPOSITORY,
    arg("--dry-run", "only show what is proposed, and from which files", action="store_true"),
    arg(
        "--without", "a proposal to leave out, as it is listed; repeat it", action="append", default=[], metavar="TEXT"
    ),
    NO_WAIT,
    show=show_preparation,
)
def prepare(api: Api, options: Options) -> object:
    """Find its setup and checks in its files, try them on the base, and keep those that work.

    It never changes a setting that you have made. It exits 1 if the setup fails.
    """
    pk = repository_id(api, options.repository)
    if options.dry_run:
        return api.get(f"/repositories/{pk}/proposals")
    return prepare_and_wait(api, pk, options.no_wait, without=options.without)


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
    field("--sandbox", "bubblewrap, srt, docker IMAGE, podman IMAGE, wrapper COMMAND or none; '' for the default"),
    field("--allow", "add what the sandbox may reach, such as 'host example.com'; repeat it", action="append"),
    field("--revoke", "take such a line back; repeat it", action="append"),
)
def recipe(api: Api, options: Options) -> object:
    """Show or change what makes a new worktree ready to work in."""
    path = f"/repositories/{repository_id(api, options.repository)}/recipe"
    body = given(options, "setup", "teardown", "dev_server", "sandbox") | (
        {"copy_files": "\n".join(options.copy)} if "copy" in options else {}
    )
    if "allow" in options or "revoke" in options:
        lines = [*api.get(path)["allowances"].splitlines(), *getattr(options, "allow", [])]
        if unknown := set(revoked := getattr(options, "revoke", [])) - set(lines):
            raise Failure(f"“{unknown.pop()}” is not among the allowances of {options.repository}.")
        body["allowances"] = "\n".join(line for line in dict.fromkeys(lines) if line not in revoked)
    return api.patch(path, body) if body else api.get(path)


@verb(
    REPOSITORY,
    field(
        "--command",
        "a default check; repeat it. Replaces the list, and '' empties it",
        action="append",
        dest="commands",
    ),
    field(
        "--paths", "run the --command before it only for work that changes these", type=patterns, action=ForLastCommand
    ),
    field(
        "--retries",
        "how many more times to run the --command before it if it fails",
        type=int,
        action=ForLastCommand,
        metavar="N",
    ),
    field("--method", "how its work lands: squash, merge or rebase, or '' to follow the setting"),
    field("--width", "how many landings are checked at the same time; 0 suits the cores", type=int, metavar="N"),
    field("--finish", "what finishing a task does: land, push or pull-request"),
    field("--ci-fixes", "how often the agent may mend a pull request's failed CI unasked", type=int, metavar="N"),
    field("--auto-merge", "merge a pull request once it is green and approved", action=argparse.BooleanOptionalAction),
)
def checks(api: Api, options: Options) -> object:
    """Show or change its default checks, and how its work finishes."""
    path = f"/repositories/{repository_id(api, options.repository)}/rules"
    body = given(options, "commands", "method", "width", "finish", "ci_fixes", "auto_merge")
    if chosen := getattr(options, "for_commands", None):
        body["checks"] = [{"command": each, **chosen.get(each, {})} for each in body.pop("commands")]
    return api.patch(path, body) if body else api.get(path)


@verb(REPOSITORY)
def remove(api: Api, options: Options) -> None:
    """Stop listing a repository. Its folder is not touched."""
    api.delete(f"/repositories/{repository_id(api, options.repository)}")
    say(f"Removed the repository {options.repository}.")
