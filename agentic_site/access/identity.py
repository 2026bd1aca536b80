"""Who sent a request: the owner, a run, or nobody that we know."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase
from django.utils.crypto import constant_time_compare, salted_hmac

from agents.models import Run
from tasks.provenance import Actor, Client, Provenance, read_run_token

SESSION_KEY = "owner"


def owner_fingerprint() -> str:
    """Kept in a login session, so that changing the token logs every browser out."""
    return salted_hmac("owner-session", settings.OWNER_TOKEN, algorithm="sha256").hexdigest()


def is_owner_token(token: str) -> bool:
    return constant_time_compare(token, settings.OWNER_TOKEN)


def bearer_token(headers: Mapping[str, str]) -> str | None:
    scheme, _space, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def identify(headers: Mapping[str, str], session: SessionBase, default_client: str) -> Provenance | None:
    named = headers.get("x-agentic-client", "").strip().lower()
    who = Provenance(named if named in (Client.WEB, Client.CLI, Client.API) else default_client, Actor.HUMAN)
    token = bearer_token(headers)
    if token is None:
        is_owner = constant_time_compare(session.get(SESSION_KEY, ""), owner_fingerprint())
    elif not (is_owner := is_owner_token(token)):
        return _run_behind(token, who)
    if not is_owner:
        return None
    # The header can lower the actor, never raise it.
    return replace(who, actor=Actor.AGENT) if headers.get("x-agentic-actor", "").strip().lower() == "agent" else who


def is_foreign_origin(headers: Mapping[str, str]) -> bool:
    """Another port on this machine is foreign too, though the browser sends it our cookies."""
    if "origin" not in headers:
        return False
    try:
        origin = urlsplit(headers["origin"])
    except ValueError:
        return True
    return origin.scheme not in ("http", "https") or origin.netloc.lower() != headers.get("host", "").lower()


def _run_behind(token: str, who: Provenance) -> Provenance | None:
    if not (named := read_run_token(token)):
        return None
    run = Run.objects.running().filter(pk=named[0], attempt=named[1]).only("task_id").first()
    return replace(who, actor=Actor.AGENT, run_id=run.pk, task_id=run.task_id) if run else None
