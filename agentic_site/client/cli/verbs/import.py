import argparse

from agentic_site.client.cli.import_output import followed, show_import
from agentic_site.client.cli.lookups import full_path, repository_id
from agentic_site.client.cli.tree import Options, arg, text_or_stdin, verb
from agentic_site.client.http import Api, Failure


def column(text: str) -> tuple[str, str]:
    name, _equals, meaning = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError("write it as COLUMN=FIELD, such as What=title or 2=deadline")
    return name, meaning


def row(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a row's number, or 0")
    return int(text)


@verb(
    arg("path", "a project's folder or a file; - reads standard input", metavar="PATH"),
    arg("--dry-run", "report what it would do, and add nothing", action="store_true"),
    arg("--repository", "link the tasks to it (default: the registered one that PATH is in)", metavar="R"),
    arg("--dates", "whether 01/02/27 has its day, month or year first", choices=("dmy", "mdy", "ymd"), default=""),
    arg("--year", "the year of dates that have none, or nearest", default=""),
    arg("--header", "the row that names a sheet's columns; 0 if none does", type=row, metavar="ROW"),
    arg(
        "--column",
        "read a column, by name or number, as that field",
        type=column,
        action="append",
        metavar="COLUMN=FIELD",
    ),
    arg("--sheet", "which sheet of a workbook", default="", metavar="NAME"),
    arg("--encoding", "of a file that is not UTF-8, such as cp1250", default=""),
    show=show_import,
)
def import_(api: Api, options: Options) -> object:
    """Import tasks from another tracker, a checklist, a spreadsheet or an export.

    It reads Backlog.md, beads, Task Master, Taskwarrior, Octie and autosk, and the CSV of Todoist, Trello, Asana,
    Notion, GitHub Projects, Jira and Linear.
    """
    try:
        source = {"content": text_or_stdin("-") or " "} if options.path == "-" else {"path": full_path(options.path)}
    except UnicodeDecodeError:
        raise Failure("The input is not UTF-8 text; save it as that.") from None
    linked = options.repository and repository_id(api, options.repository)
    body = {**source, "dry_run": options.dry_run, "dates": options.dates, "repository_id": linked}
    body |= {name: getattr(options, name) for name in ("year", "header", "sheet", "encoding")}
    return followed(api, api.post("/imports", body | {"columns": dict(options.column or [])}))
