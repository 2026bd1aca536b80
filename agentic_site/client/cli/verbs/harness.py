import argparse

from agentic_site.client.cli.output import say, section, table
from agentic_site.client.cli.tree import PAGED, Options, arg, field, given, listed, verb
from agentic_site.client.http import Api, Failure, JsonObject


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
    field("--sandbox", "bubblewrap, srt, docker IMAGE, podman IMAGE, wrapper COMMAND or none; '' for the default"),
    field("--state-paths", "what it may write in a sandbox, with : between paths"),
    field("--model", "'' for the agent's own default"),
    field("--default-model-source", "where its own default model is, as PATH#KEY"),
    field("--resume-command", "with {session}, {cwd} and {harness}"),
    field("--default", "make it the default", action="store_true", dest="is_default"),
)


def changes(options: Options) -> JsonObject:
    body = given(options, "name", "description", "command", "permissions", "model", "is_default")
    body |= given(options, "default_model_source", "resume_command", "sandbox", "state_paths")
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


def show_offers(offers: JsonObject, markdown: bool) -> str:
    lists = {"models": ("value", "name"), "modes": ("value", "name", "asks"), "commands": ("name", "description")}
    tables = {name: table(*columns)(offers[name], markdown) for name, columns in lists.items() if offers[name]}
    efforts = [f"{model}: {', '.join(each['value'] for each in of)}" for model, of in offers["efforts"].items() if of]
    tables["efforts"] = "\n".join(efforts)
    head = f"Default model: {offers['current'] or 'unknown'}"
    return head + "".join(section(name.title(), text, markdown) for name, text in tables.items())


@verb(
    HARNESS, arg("--refresh", "ask the agent, even if its last answer is fresh", action="store_true"), show=show_offers
)
def models(api: Api, options: Options) -> object:
    """List the models, modes, efforts and slash commands that it offers."""
    offers = api.get(f"/harnesses/{options.id}/models", ask="now" if options.refresh else "stale")
    if offers["error"]:
        raise Failure(offers["error"])
    return offers


@verb(HARNESS)
def release(api: Api, options: Options) -> object:
    """Stop waiting for its rate or usage limit, and try now."""
    return api.post(f"/harnesses/{options.id}/release")


@verb(HARNESS)
def remove(api: Api, options: Options) -> None:
    """Remove a harness. Its runs are kept, and its schedules are turned off."""
    schedules = [each for each in api.rows("/schedules")[0] if each["enabled"] and not each["command"]]
    api.delete(f"/harnesses/{options.id}")
    say(f"Removed the harness {options.id}.")
    if names := [each["name"] for each in schedules if each["harness_id"] == options.id]:
        say(f"These schedules used it, and are now off: {', '.join(names)}.")
