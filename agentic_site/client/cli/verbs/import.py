from agentic_site.client.cli.import_output import followed, show_import
from agentic_site.client.cli.lookups import full_path, repository_id
from agentic_site.client.cli.tree import Options, arg, text_or_stdin, verb
from agentic_site.client.http import Api, Failure


@verb(
    arg("path", "a project's folder or a file; - reads standard input", metavar="PATH"),
    arg("--dry-run", "report what it would do, and add nothing", action="store_true"),
    arg("--repository", "link the tasks to it (default: the registered one that PATH is in)", metavar="R"),
    arg("--dates", "whether 01/02/2027 has its day or its month first", choices=("dmy", "mdy"), default=""),
    show=show_import,
)
def import_(api: Api, options: Options) -> object:
    """Import tasks from another tracker, a checklist, a CSV file or an export.

    It reads Backlog.md, beads, Task Master, Taskwarrior, Octie and autosk.
    """
    try:
        source = {"content": text_or_stdin("-") or " "} if options.path == "-" else {"path": full_path(options.path)}
    except UnicodeDecodeError:
        raise Failure("The input is not UTF-8 text; save it as that.") from None
    linked = options.repository and repository_id(api, options.repository)
    body = {**source, "dry_run": options.dry_run, "dates": options.dates, "repository_id": linked}
    return followed(api, api.post("/imports", body))
