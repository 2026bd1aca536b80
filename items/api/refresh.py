"""API routes that refresh many items, and preview a refresh policy."""

from django.http import HttpRequest
from django.utils import timezone
from ninja import Query, Router, Schema

from items.api.schemas import Waiting
from items.models import RefreshPass
from items.options import POLICIES
from items.refresh import passes
from items.refresh.policy import explain, parse_policy
from items.refresh.queue import wait_until
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body

router = Router(tags=["refresh"])


class PassOut(Schema):
    checked: int
    due: int
    refreshed: int
    failed: int
    items: list[JsonObject]
    # The pass goes on in the background: it takes longer than `wait`, or a rate limit holds it.
    is_running: bool
    error: str | None


class PolicyIn(Body):
    value: str


def outcome(started: list[RefreshPass], seconds: int) -> dict[str, object]:
    rows = RefreshPass.objects.filter(pk__in=[each.pk for each in started])
    wait_until(lambda: not rows.exclude(wanted_at=None).exclude(not_before__gt=timezone.now()).exists(), seconds)
    return {
        **{name: sum(getattr(each, name) for each in rows) for name in ("checked", "due", "refreshed", "failed")},
        "items": [result for each in rows for result in each.results],
        "is_running": any(each.is_pending for each in rows),
        "error": " ".join(each.error for each in rows).strip() or None,
    }


@router.post("/items/refresh-due", response=PassOut)
def refresh_due(request: HttpRequest, waiting: Query[Waiting]) -> dict[str, object]:
    """Refreshes the items that their source's policy makes due."""
    return outcome(passes.start_due_passes(), waiting.wait)


@router.post("/items/refresh-source/{source}", response=PassOut)
def refresh_source(request: HttpRequest, source: str, waiting: Query[Waiting]) -> dict[str, object]:
    """Refreshes all of one source's items, whatever its policy."""
    return outcome([passes.start_pass(source, is_forced=True)], waiting.wait)


@router.get("/settings/refresh-status")
def get_refresh_status(request: HttpRequest) -> dict[str, object]:
    known = {source: RefreshPass(source=source) for source in POLICIES} | RefreshPass.objects.in_bulk()
    sources = {
        source: {
            **{name: getattr(each, name) for name in ("due", "refreshed", "failed", "origin")},
            "last_run_at": each.ended_at,
            "is_running": each.is_pending,
            "error": each.error or None,
        }
        for source, each in known.items()
    }
    return {"sources": sources}


@router.post("/settings/refresh-policy/preview")
def preview_policy(request: HttpRequest, body: PolicyIn) -> dict[str, object]:
    try:
        policy = parse_policy(body.value)
    except ValueError as expected:
        return {"valid": False, "error": explain(expected), "enabled": False, "tiers": [], "fallback_seconds": None}
    tiers = [
        {"max_age_seconds": age.total_seconds(), "interval_seconds": interval and interval.total_seconds()}
        for age, interval in policy.bands
    ]
    fallback = policy.fallback and policy.fallback.total_seconds()
    return {"valid": True, "error": None, "enabled": policy.is_enabled, "tiers": tiers, "fallback_seconds": fallback}
