import os

from agentic_site.client.cli.lookups import full_path
from agentic_site.client.cli.output import fields, table
from agentic_site.client.cli.scopes import LOCAL, scope
from agentic_site.client.cli.tree import Options, arg, verb
from agentic_site.client.http import Api, Failure

NAME = arg("name", "the extension's name")
show_extensions = table("name", "kind", "repository_id", "tools", "workflows", "problems", whole=("problems",))


@verb(show=show_extensions)
def list_(api: Api, options: Options) -> object:
    """List the extensions, with what is wrong with each."""
    return api.get("/extensions")


@verb(arg("origin", "a .py file, or pip: and a package's name, URL or path"), *LOCAL, show=fields())
def add(api: Api, options: Options) -> object:
    """Copy an extension into the data folder. It runs with your rights."""
    prefix, spec = ("pip:", options.origin[4:]) if options.origin.startswith("pip:") else ("", options.origin)
    is_path = not prefix or spec.startswith((".", "~")) or (os.path.exists(spec) and ("/" in spec or "." in spec))
    return api.post(
        "/extensions", {"origin": prefix + (full_path(spec) if is_path else spec), "repository_id": scope(api, options)}
    )


@verb(NAME, *LOCAL, show=fields())
def new(api: Api, options: Options) -> object:
    """Make a working extension to start from."""
    return api.post("/extension-templates", {"name": options.name, "repository_id": scope(api, options)})


@verb(arg("name", "default: every one", nargs="?"), *LOCAL, show=show_extensions)
def update(api: Api, options: Options) -> object:
    """Fetch extensions again from where they were added. One that would break stays as it is."""
    wanted, updated, failures = scope(api, options), [], []
    every = [] if options.name else [each for each in api.get("/extensions") if wanted in (None, each["repository_id"])]
    for each in [{"name": options.name, "repository_id": wanted}] if options.name else every:
        try:
            updated.append(api.post(f"/extensions/{each['name']}/update", repository_id=each["repository_id"]))
        except Failure as failure:
            failures.append(str(failure))
    if failures:
        raise Failure("\n".join(failures), updated or None)
    return updated


@verb(NAME, *LOCAL, show=fields())
def remove(api: Api, options: Options) -> object:
    """Remove an extension. Its files are put aside, not deleted."""
    return api.delete(f"/extensions/{options.name}", repository_id=scope(api, options))
