import os
from pathlib import Path

from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import PAGED, Options, arg, listed, number, verb
from agentic_site.client.http import Api, Failure
from agentic_site.config import home

HOST = arg("host", "the host's id", type=number)


@verb(*PAGED, show=table("id", "name", "is_home", "state", "running", "slots", "harnesses"))
def list_(api: Api, options: Options) -> object:
    """List the hosts."""
    return listed(api, options, "/hosts")


@verb(HOST, arg("--now", "also move the runs that are under way", action="store_true"))
def drain(api: Api, options: Options) -> object:
    """Give a host no more work that another can do."""
    return api.post(f"/hosts/{options.host}/drain", {"now": options.now})


@verb(HOST)
def resume(api: Api, options: Options) -> object:
    """Give a host work again."""
    return api.post(f"/hosts/{options.host}/resume")


@verb(HOST)
def remove(api: Api, options: Options) -> None:
    """Forget a host that is gone. It comes back if its worker starts again."""
    api.delete(f"/hosts/{options.host}")
    say("Removed.")


@verb()
def secret(api: Api, options: Options) -> None:
    """Print the value of AGENTIC_SHARED_SECRET for workers on other hosts. Run it on the home host."""
    file = Path(home.data_dir(), "secret-key")
    if os.environ.get("AGENTIC_ACTOR") == "agent":
        raise Failure("Only a person can read the shared secret.")
    if not file.exists():
        raise Failure(f"{file.parent} is no home yet; run “agentic serve” there first.")
    print(file.read_text(encoding="utf-8-sig").strip())
