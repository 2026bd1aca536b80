from agentic_site.cli.client import Api, Failure
from agentic_site.cli.output import say, table
from agentic_site.cli.tree import PAGED, Options, arg, listed, number, verb


@verb(*PAGED, show=table("id", "name", "address", "seen_at", "created_at"))
def list_(api: Api, options: Options) -> object:
    """List the browsers that are signed in."""
    return listed(api, options, "/devices")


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
