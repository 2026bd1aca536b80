"""Who sent a request: the owner, a run, or nobody that we know."""

from collections.abc import Mapping
from dataclasses import replace

from agentic_site.access import tokens
from agentic_site.access.models import Device
from agents.models import Run
from tasks.provenance import Actor, Client, Provenance, read_run_token


def bearer_token(headers: Mapping[str, str]) -> str | None:
    scheme, _space, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def device_behind(headers: Mapping[str, str], session_key: str | None) -> Device | None:
    """Beside a token, the cookie counts for nothing."""
    return Device.objects.of(session_key) if bearer_token(headers) is None else None


def identify(headers: Mapping[str, str], device: Device | None, default_client: str) -> Provenance | None:
    named = headers.get("x-agentic-client", "").strip().lower()
    who = Provenance(named if named in (Client.WEB, Client.CLI, Client.API) else default_client, Actor.HUMAN)
    token = bearer_token(headers)
    if token is None and not device:
        return None
    if token is not None and not tokens.is_current(token):
        return _run_behind(token, who)
    # The header can lower the actor, never raise it.
    return replace(who, actor=Actor.AGENT) if headers.get("x-agentic-actor", "").strip().lower() == "agent" else who


def look_up(headers: Mapping[str, str], session_key: str | None) -> Provenance | None:
    """For a socket or a stream, which asks again and again."""
    return identify(headers, device_behind(headers, session_key), Client.WEB)


def is_foreign_origin(headers: Mapping[str, str], is_secure: bool) -> bool:
    """Another port on this machine is foreign too, though the browser sends it our cookies."""
    own = f"{'https' if is_secure else 'http'}://{headers.get('host', '')}"
    return headers.get("origin", own).lower() != own.lower()


def _run_behind(token: str, who: Provenance) -> Provenance | None:
    if not (named := read_run_token(token)):
        return None
    run = Run.objects.running().filter(pk=named[0], attempt=named[1]).only("task_id").first()
    return replace(who, actor=Actor.AGENT, run_id=run.pk, task_id=run.task_id) if run else None
