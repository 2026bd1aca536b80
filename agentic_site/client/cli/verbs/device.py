# ruff: noqa: PLC0415 - the CLI's quick start
from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, verb
from agentic_site.client.http import Api, Failure


@verb(*PAGED, show=table("id", "name", "address", "seen_at", "created_at"))
def list_(api: Api, options: Options) -> object:
    """List the browsers that are signed in."""
    return listed(api, options, "/devices")


def show_code(pairing: dict[str, str], markdown: bool) -> str:
    import io

    import segno

    segno.make(pairing["url"]).terminal(drawing := io.StringIO(), compact=True)
    return f"{drawing.getvalue()}\n{pairing['url']}"


@verb(show=show_code)
def pair(api: Api, options: Options) -> object:
    """Show a QR code that signs one device in, within 10 minutes."""
    return api.post("/pairings")


@verb(
    arg("device", "its id", type=number, nargs="?"),
    arg("--all", "every one", action="store_true"),
)
def sign_out(api: Api, options: Options) -> None:
    """Sign a browser out. That also cuts it off from terminals, and ends the login links made so far."""
    if options.all == (options.device is not None):
        raise Failure("Give either an id from “agentic device list”, or --all.")
    if options.all:
        say(f"Devices signed out: {api.post('/devices/sign-out-others')['signed_out']}.")
    else:
        api.delete(f"/devices/{options.device}")
        say(f"Signed out device {options.device}.")
