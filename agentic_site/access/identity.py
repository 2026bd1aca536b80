"""Works out who sent a request: the owner, a run, a process, or nobody that we know."""

from collections.abc import Mapping
from dataclasses import replace

from agentic_site.access import tokens
from agentic_site.access.models import Device
from agents.processes.models import Process
from agents.runs.models import Run
from tasks.lib.provenance import Actor, Client, Provenance, read_job_token


def bearer_token(headers: Mapping[str, str]) -> str | None:
    scheme, _space, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def device_behind(headers: Mapping[str, str], session_key: str | None) -> Device | None:
    """Return the signed-in browser that the cookie names. A request with a token has none."""
    return Device.objects.of(session_key) if bearer_token(headers) is None else None


def identify(headers: Mapping[str, str], device: Device | None, default_client: str) -> Provenance | None:
    named = headers.get("x-agentic-client", "").strip().lower()
    who = Provenance(named if named in (Client.WEB, Client.CLI, Client.API) else default_client, Actor.HUMAN)
    token = bearer_token(headers)
    if token is None and not device:
        return None
    if token is not None and not tokens.is_current(token):
        return _job_behind(token, who)
    # The header can lower the actor, never raise it.
    actor = headers.get("x-agentic-actor", "").strip().lower()
    return replace(who, actor=Actor(actor)) if actor in (Actor.AGENT, Actor.SYSTEM) else who


def look_up(headers: Mapping[str, str], session_key: str | None) -> Provenance | None:
    """Identify the caller afresh, for a socket or a stream that must end with its login."""
    return identify(headers, device_behind(headers, session_key), Client.WEB)


def is_foreign_origin(headers: Mapping[str, str], is_secure: bool) -> bool:
    """Tell whether another site sent the request. Another port here counts, though it gets our cookies."""
    own = f"{'https' if is_secure else 'http'}://{headers.get('host', '')}"
    return headers.get("origin", own).lower() != own.lower()


def _job_behind(token: str, who: Provenance) -> Provenance | None:
    if not (named := read_job_token(token)):
        return None
    kind, job_id, attempt = named
    jobs = {
        "run": Run.objects.running().filter(pk=job_id, attempt=attempt),
        "liveagent": Run.objects.running().filter(live_agents=job_id, live_agents__idle_since=None),
        "process": Process.objects.running().filter(pk=job_id, attempt=attempt),
    }
    if not (job := jobs[kind].only("task_id").first()):
        return None
    run_id = job.pk if isinstance(job, Run) else None
    return replace(who, actor=Actor.AGENT, run_id=run_id, task_id=job.task_id, is_job=True)
