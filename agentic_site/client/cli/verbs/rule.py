from agentic_site.client.cli.lookups import repository_here, repository_id
from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, verb
from agentic_site.client.http import Api, Failure

RULE = arg("rule", "the rule's id", type=number)


@verb(
    arg("--repository", "only those that hold in this one"),
    *PAGED,
    show=table("id", "decision", "command", "repository_id"),
)
def list_(api: Api, options: Options) -> object:
    """List the permission rules."""
    return listed(api, options, "/rules", repository_id=options.repository and repository_id(api, options.repository))


@verb(
    arg("command", 'the first words of the commands that it covers, in quotes: "uv run"'),
    arg("--deny", "refuse them", action="store_const", const="deny", dest="decision", default="allow"),
    arg("--ask", "ask about them, even in a sandbox", action="store_const", const="ask", dest="decision"),
    arg("--repository", "its id, name or path; by default the one that you are in"),
    arg("--everywhere", "for every repository", action="store_true"),
)
def add(api: Api, options: Options) -> object:
    """Let an agent's commands pass unasked, or keep them from it."""
    if options.everywhere and options.repository:
        raise Failure("Give either --repository or --everywhere.")
    where = None
    if not options.everywhere:
        where = repository_id(api, options.repository) if options.repository else repository_here(api)
        if not where:
            raise Failure("This folder is in no registered repository; give --repository or --everywhere.")
    return api.post("/rules", {"command": options.command, "decision": options.decision, "repository_id": where})


@verb(RULE)
def remove(api: Api, options: Options) -> None:
    """Remove a permission rule."""
    api.delete(f"/rules/{options.rule}")
    say(f"Removed. Undo with: agentic rule restore {options.rule}")


@verb(RULE)
def restore(api: Api, options: Options) -> object:
    """Bring back a rule that was removed."""
    return api.post(f"/rules/{options.rule}/restore")
