import os

from agentic_site.client.cli.output import say
from agentic_site.client.cli.tree import Options, verb
from agentic_site.client.http import Api


@verb(show=lambda answer, markdown: answer["token"])
def rotate(api: Api, options: Options) -> object:
    """Replace the token, and sign every browser out. Given the old one in AGENTIC_TOKEN, it prints the new one."""
    answer = api.post("/token/rotate")
    say("The new token is in the server's data folder. Every browser is signed out; “agentic open” signs one in.")
    return answer if os.environ.get("AGENTIC_TOKEN", "").strip() else None
