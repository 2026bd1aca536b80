"""The web process: Daphne on a socket that the supervisor holds, so a restart never loses the port."""

# ruff: noqa: PLC0415 - Daphne must install Twisted's reactor before Django is loaded
import gc
import sys

from agentic_site.config.lifeline import die_with_supervisor


def main(descriptor: str) -> None:
    die_with_supervisor()
    # Each query lets go of the interpreter. Getting it back slowly would stretch the time that a write holds the lock.
    sys.setswitchinterval(0.0005)
    from daphne.server import Server

    from agentic_site.asgi import application
    from agentic_site.notifications import detector
    from agentic_site.urls import urlpatterns  # noqa: F401 - loaded now, not during the first request
    from agents.autopilot.awake import keeper

    gc.collect()  # What the imports left over would be frozen too.
    gc.freeze()  # Else a full collection walks all of Django, and stalls a request for a tenth of a second.
    gc.set_threshold(10_000)
    detector.start()
    keeper.start()
    Server(application, endpoints=[f"fd:fileno={descriptor}"], server_name="agentic", verbosity=0).run()


if __name__ == "__main__":
    main(sys.argv[1])
