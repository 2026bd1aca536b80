from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.prompts import PROMPT, send_prompt, show_run
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, verb
from agentic_site.client.http import Api


@verb(arg("chat", "the chat's id (default: a new one)", type=number, nargs="?"), *PROMPT, show=show_run)
def send(api: Api, options: Options) -> object:
    """Prompt an agent with no task. The run's `session` is the chat's id."""
    return send_prompt(api, options, "/runs", session=options.chat)


@verb(*PAGED, show=table("id", "harness_id", "created_at", "label"))
def list_(api: Api, options: Options) -> object:
    """List the chats, newest first."""
    return listed(api, options, "/chats")


@verb(arg("chat", "the chat's id", type=number))
def remove(api: Api, options: Options) -> None:
    """Stop listing a chat. Its runs and its folder are kept."""
    api.delete(f"/chats/{options.chat}")
    say(f"Removed chat {options.chat}.")
