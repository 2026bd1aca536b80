from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema, Status

from agentic_site.access import services
from agentic_site.access.models import Device
from tasks.lib.errors import find
from tasks.lib.web.api import Paging

router = Router(tags=["access"])


class DeviceOut(Schema):
    id: int
    name: str
    user_agent: str
    address: str
    created_at: datetime
    seen_at: datetime

    @staticmethod
    def resolve_name(device: Device) -> str:
        return str(device)


@router.post("/login-links")
def create_login_link(request: HttpRequest, local: bool = False) -> dict[str, str]:
    """Makes a link that logs a browser in, valid for a day. It has the public URL if there is one, unless `local`."""
    return {"url": services.new_login_link(request, local)}


@router.post("/pairings")
def create_pairing(request: HttpRequest) -> dict[str, str]:
    """Makes a link for another device. It signs one browser in, within 10 minutes."""
    return {"url": services.new_pairing_link(request)}


@router.get("/devices", response=list[DeviceOut])
def list_devices(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Device]:
    """Lists the browsers that are signed in."""
    return paging.of(Device.objects.signed_in(), request, response)


@router.post("/devices/sign-out-others")
def sign_out_other_devices(request: HttpRequest) -> dict[str, int]:
    """Signs out every browser but the one that asks."""
    return {"signed_out": services.sign_out_others(services.device_of(request))}


@router.delete("/devices/{int:device_id}", response={204: None})
def sign_out_device(request: HttpRequest, device_id: int) -> Status[None]:
    services.sign_out(find(Device.objects.signed_in(), device_id))
    return Status(204, None)


@router.post("/token/rotate")
def rotate_token(request: HttpRequest) -> dict[str, str]:
    """Answers with the new token. The old one ends, with its links and all logins but the asking browser's."""
    return {"token": services.rotate_token(services.device_of(request))}
