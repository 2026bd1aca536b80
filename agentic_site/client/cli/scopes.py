"""The options that several verbs of workflows and extensions share."""

from agentic_site.client.cli.lookups import repository_here, repository_id
from agentic_site.client.cli.tree import Options, arg, field
from agentic_site.client.http import Api, Failure

LOCAL = (
    arg("--local -l", "only for the repository that you are in", action="store_true"),
    arg("--repository", "only for this one: its id, name or path"),
)
AGENT = (
    field("--harness-id", "the agent for the steps that name none"),
    field("--permissions", "edits, ask or auto, for the steps that name none"),
)


def scope(api: Api, options: Options, or_here: bool = False) -> int | None:
    """Return the id of the repository that the options in `LOCAL` name."""
    if options.repository:
        return repository_id(api, options.repository)
    found = repository_here(api) if options.local or or_here else None
    if options.local and not found:
        raise Failure("This folder is in no registered repository; add it, or name one with --repository.")
    return found
