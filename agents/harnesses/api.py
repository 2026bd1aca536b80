from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from ninja import Query, Router, Schema, Status

from agents.harnesses import offers, services
from agents.harnesses.models import Harness
from agents.runs.holds import release
from tasks.lib.errors import find
from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body, Paging, agents_too

router = Router(tags=["harnesses"])


class HarnessOut(Schema):
    id: str
    name: str
    available: bool
    detail: str
    install_command: str
    is_default: bool
    permissions: str
    permissions_caveat: str
    model: str
    default_model: str
    held_until: datetime | None


class HarnessFullOut(HarnessOut):
    description: str
    command: str
    args: list[str]
    env: dict[str, str]
    sandbox: str
    state_paths: str
    default_model_source: str
    resume_command: str


class OffersOut(Schema):
    harness_id: str
    models: list[dict[str, str]]
    # Each says whether the agent `asks` in it. One that does not needs the policy `auto`.
    modes: list[JsonObject]
    # The reasoning efforts, by model, of the default model and those that runs have used.
    efforts: dict[str, list[dict[str, str]]] = {}
    commands: list[dict[str, str]]
    # The model that a run gets if it picks none.
    current: str
    # Whether the agent was started for this answer.
    live: bool
    error: str


class HarnessChanges(Body):
    name: str = ""
    description: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    permissions: str = ""
    sandbox: str = ""
    state_paths: str = ""
    model: str = ""
    default_model_source: str = ""
    resume_command: str = ""
    is_default: bool = False


class HarnessIn(HarnessChanges):
    id: str
    command: str


def describe(harnesses: list[Harness]) -> list[dict[str, object]]:
    default = services.default_harness()
    return [
        {
            **vars(harness),
            "available": harness.is_available,
            "detail": harness.program or (_("On another host.") if harness.is_available else harness.why_missing),
            "install_command": harness.profile.install,
            "default_model": harness.default_model,
            "held_until": harness.held_until if harness.is_held else None,
            "is_default": harness == default,
            "permissions": services.default_policy(harness),
            "permissions_caveat": str(harness.profile.caveat),
        }
        for harness in harnesses
    ]


@router.get("/harnesses", response=list[HarnessOut], auth=agents_too)
def list_harnesses(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[dict[str, object]]:
    return describe(paging.of(Harness.objects.all(), request, response))


@router.get("/harnesses/full", response=list[HarnessFullOut])
def list_harnesses_in_full(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging]
) -> list[dict[str, object]]:
    """The harnesses with their commands and environments, which may hold keys."""
    return describe(paging.of(Harness.objects.all(), request, response))


@router.post("/harnesses", response={201: HarnessFullOut})
def create_harness(request: HttpRequest, body: HarnessIn) -> Status[dict[str, object]]:
    return Status(201, describe([services.save_harness(Harness(), **body.given())])[0])


@router.get("/harnesses/{harness_id}", response=HarnessFullOut)
def get_harness(request: HttpRequest, harness_id: str) -> dict[str, object]:
    return describe([find(Harness, harness_id)])[0]


@router.get("/harnesses/{harness_id}/models", response=OffersOut)
def get_offers(
    request: HttpRequest, harness_id: str, ask: Literal["never", "stale", "now"] = "stale"
) -> dict[str, object]:
    """The agent's models, modes, efforts and commands, cached for a day. `ask` says when to start it for them."""
    harness = find(Harness, harness_id)
    live = ask != "never" and offers.ask_harness(harness, even_if_fresh=ask == "now")
    known = {"models": [], "commands": [], "error": "", **harness.offers, "modes": offers.offered_modes(harness)}
    return {**known, "harness_id": harness.pk, "current": harness.model or harness.default_model, "live": live}


@router.post("/harnesses/{harness_id}/release", response=HarnessOut)
def release_harness(request: HttpRequest, harness_id: str) -> dict[str, object]:
    """Stops waiting for a rate or usage limit, so that its runs try now."""
    release(find(Harness, harness_id))
    return describe([find(Harness, harness_id)])[0]


@router.patch("/harnesses/{harness_id}", response=HarnessFullOut)
def update_harness(request: HttpRequest, harness_id: str, body: HarnessChanges) -> dict[str, object]:
    return describe([services.save_harness(find(Harness, harness_id), **body.given())])[0]


@router.delete("/harnesses/{harness_id}", response={204: None})
def delete_harness(request: HttpRequest, harness_id: str) -> Status[None]:
    """Deletes a harness. Its runs are kept, and the schedules that name it are turned off."""
    services.delete_harness(find(Harness, harness_id))
    return Status(204, None)
