from __future__ import annotations

import argparse

from agentic_site.cli.client import Api
from agentic_site.cli.output import say, table
from agentic_site.cli.tree import PAGED, Options, arg, field, given, listed, verb

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError("write it as NAME=value")
    return name, value


HARNESS = arg("id", "the harness's id")
FIELDS = (
    field("--name"),
    field("--description"),
    field("--arg", "an argument; repeat it, and write --arg=--flag for a flag", action="append", dest="arguments"),
    field("--env", "NAME=value for its environment; repeat it", action="append", type=variable),
    field("--permissions", "edits, ask or auto; '' for the default"),
    field("--model", "'' for the agent's own default"),
    field("--default", "make it the default", action="store_true", dest="is_default"),
)


def changes(options: Options) -> dict[str, Any]:
    body = given(options, "name", "description", "command", "permissions", "model", "is_default")
    if "arguments" in options:
        body["args"] = options.arguments
    return body | ({"env": dict(options.env)} if "env" in options else {})


@verb(*PAGED, show=table("id", "is_default", "available", "permissions", "detail", whole=("detail",)))
def list_(api: Api, options: Options) -> object:
    """List the agents, and how to install the missing ones."""
    return listed(api, options, "/harnesses")


@verb(HARNESS)
def get(api: Api, options: Options) -> object:
    """Show a harness, with its command and environment."""
    return api.get(f"/harnesses/{options.id}")


@verb(HARNESS, arg("--command", "the program, which speaks ACP on stdio", required=True), *FIELDS)
def add(api: Api, options: Options) -> object:
    """Add an agent of your own."""
    return api.post("/harnesses", {"id": options.id, **changes(options)})


@verb(HARNESS, field("--command"), *FIELDS)
def update(api: Api, options: Options) -> object:
    """Change the fields that you give."""
    return api.patch(f"/harnesses/{options.id}", changes(options))


@verb(HARNESS)
def remove(api: Api, options: Options) -> None:
    """Remove a harness. Its runs are kept."""
    api.delete(f"/harnesses/{options.id}")
    say(f"Removed the harness {options.id}.")
