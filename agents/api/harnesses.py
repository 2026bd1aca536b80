from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema, Status

from agents.harnesses import services
from agents.models import Harness
from tasks.errors import find
from tasks.web.api import Body, Paging, agents_too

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


class HarnessFullOut(HarnessOut):
    description: str
    command: str
    args: list[str]
    env: dict[str, str]


class HarnessChanges(Body):
    name: str = ""
    description: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    permissions: str = ""
    model: str = ""
    is_default: bool = False


class HarnessIn(HarnessChanges):
    id: str
    command: str


def describe(harnesses: list[Harness]) -> list[dict[str, Any]]:
    default = services.default_harness()
    return [
        {
            **vars(harness),
            "available": bool(harness.program),
            "detail": harness.program or harness.why_missing,
            "install_command": harness.profile.install,
            "is_default": harness == default,
            "permissions": services.default_policy(harness),
            "permissions_caveat": str(harness.profile.caveat),
        }
        for harness in harnesses
    ]


@router.get("/harnesses", response=list[HarnessOut], auth=agents_too)
def list_harnesses(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Any:
    return describe(paging.of(Harness.objects.all(), request, response))


@router.get("/harnesses/full", response=list[HarnessFullOut])
def list_harnesses_in_full(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Any:
    """With each one's command and environment, which may hold keys."""
    return describe(paging.of(Harness.objects.all(), request, response))


@router.post("/harnesses", response={201: HarnessFullOut})
def create_harness(request: HttpRequest, body: HarnessIn) -> Any:
    return Status(201, describe([services.save_harness(Harness(), **body.given())])[0])


@router.get("/harnesses/{harness_id}", response=HarnessFullOut)
def get_harness(request: HttpRequest, harness_id: str) -> Any:
    return describe([find(Harness, harness_id)])[0]


@router.patch("/harnesses/{harness_id}", response=HarnessFullOut)
def update_harness(request: HttpRequest, harness_id: str, body: HarnessChanges) -> Any:
    return describe([services.save_harness(find(Harness, harness_id), **body.given())])[0]


@router.delete("/harnesses/{harness_id}", response={204: None})
def delete_harness(request: HttpRequest, harness_id: str) -> Any:
    services.delete_harness(find(Harness, harness_id))
    return Status(204, None)
