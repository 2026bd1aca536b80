from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.hosts import services
from agents.job_queue.models import Host
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging

router = Router(tags=["hosts"])


class HostOut(Schema):
    id: int = Field(alias="host.id")
    name: str = Field(alias="host.name")
    is_home: bool = Field(alias="host.is_home")
    state: str = Field(description="working, draining, drained or gone.")
    slots: int
    running: int = Field(description="Runs and checks.")
    harnesses: list[str] = Field(alias="host.harnesses")
    repository_ids: list[int] = Field(alias="host.repositories", description="Those that it has cloned.")


class DrainIn(Body):
    now: bool = Field(False, description="Also move the runs that are under way.")


@router.get("/hosts", response=list[HostOut])
def list_hosts(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[services.HostLoad]:
    return services.loads_of(list(paging.of(Host.objects.all(), request, response)))


@router.post("/hosts/{int:host_id}/drain", response=HostOut)
def drain_host(request: HttpRequest, host_id: int, body: DrainIn | None = None) -> services.HostLoad:
    """Gives the host no more work that another host can do."""
    return services.loads_of([services.drain(find(Host, host_id), bool(body and body.now))])[0]


@router.post("/hosts/{int:host_id}/resume", response=HostOut)
def resume_host(request: HttpRequest, host_id: int) -> services.HostLoad:
    return services.loads_of([services.resume(find(Host, host_id))])[0]


@router.delete("/hosts/{int:host_id}", response={204: None})
def remove_host(request: HttpRequest, host_id: int) -> Status[None]:
    services.remove(find(Host, host_id))
    return Status(204, None)
