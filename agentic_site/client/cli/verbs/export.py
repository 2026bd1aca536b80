import os
import sys

from agentic_site.client.cli.lookups import path_to_write, repository_id
from agentic_site.client.cli.output import say, write
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure

BY_SUFFIX = {".json": "json", ".md": "markdown", ".csv": "csv", ".zip": "files"}


@verb(
    arg("path", "the file or folder to write (default: standard output)", nargs="?", metavar="PATH"),
    arg("--as", "default: by PATH's ending, else json", choices=tuple(BY_SUFFIX.values()), dest="kind"),
    arg("--repository", "only its tasks; not for json", metavar="R"),
)
def export(api: Api, options: Options) -> object:
    """Export everything as JSON, or the tasks as Markdown, CSV or one file each."""
    path = "" if options.path in (None, "-") else options.path
    suffix = "" if os.path.isdir(path) else os.path.splitext(path)[1].lower()
    if not (kind := options.kind or BY_SUFFIX.get(suffix)) and suffix:
        raise Failure(f"There is no export as {suffix}; end the name in one of {', '.join(BY_SUFFIX)}, or give --as.")
    kind = kind or ("markdown" if options.format == "md" else "json")
    wanted = {"kind": kind, "repository_id": options.repository and repository_id(api, options.repository)}
    if path:
        result = api.post("/export", {"path": path_to_write(path), **wanted})
        if edited := result.get("edited"):
            say(
                f"Left as they are, since they were edited by hand: {', '.join(edited)}. "
                "Make those changes in Agentic, delete the files, and export again."
            )
        return result
    if kind == "files":
        raise Failure("Name the folder for the files, as in “agentic export tasks --as files”.")
    with api._open("GET", "/export", wanted) as response:
        content = api._read(response)
    if not content.endswith(b"}}\n" if kind == "json" else b"\n"):
        raise Failure("The server broke off its answer; export again.")
    if sys.stdout.isatty():
        write(content.decode("utf-8-sig"))
    else:
        sys.stdout.buffer.write(content)
    return None
