from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.job_queue.services import stop_job
from agents.sandbox.choice import name_of
from agents.toolchains.proposals import Proposal
from reviews.preparation import services
from reviews.preparation.models import Finding, Preparation
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging
from tasks.models import Repository

router = Router(tags=["repositories"])


class OfferOut(Schema):
    repository_id: int = Field(alias="repository.pk")
    commit: str
    # A blank `source` marks what the owner has set.
    proposals: list[Proposal]
    notes: list[str]
    sandbox: str
    fingerprint: str

    @staticmethod
    def resolve_sandbox(offer: services.Offer) -> str:
        return name_of(offer.sandbox)


class PreparationIn(Body):
    # The values of the proposals to leave out.
    without: list[str] = Field([], max_length=200)
    # The `fingerprint` of the proposals as last read. If they have changed since, the answer is 412.
    expected: str = ""


class PreparationOut(Schema):
    id: int
    repository_id: int
    status: str
    progress: str
    error: str
    commit: str
    sandbox: str = Field(alias="sandbox_name")
    findings: list[Finding]
    notes: list[str]
    created_at: datetime
    ended_at: datetime | None


@router.get("/repositories/{repository_id}/proposals", response=OfferOut)
def get_proposals(request: HttpRequest, repository_id: int) -> services.Offer:
    """Gives the setup, checks, dev server and files to copy that a repository's files suggest. Nothing is run."""
    return services.offer_for(find(Repository, repository_id))


@router.post("/repositories/{repository_id}/prepare", response={201: PreparationOut})
def prepare_repository(
    request: HttpRequest, repository_id: int, body: PreparationIn | None = None
) -> Status[Preparation]:
    """Accepts the proposals, and queues their trial on the base. Those that hold are switched on."""
    return Status(201, services.prepare(find(Repository, repository_id), **(body.given() if body else {})))


@router.get("/repositories/{repository_id}/preparations", response=list[PreparationOut])
def list_preparations(
    request: HttpRequest, response: HttpResponse, repository_id: int, paging: Query[Paging]
) -> list[Preparation]:
    """Lists a repository's preparations, newest first."""
    return paging.of(find(Repository, repository_id).preparations.all(), request, response)


@router.get("/preparations/{preparation_id}", response=PreparationOut)
def get_preparation(request: HttpRequest, preparation_id: int) -> Preparation:
    return find(Preparation, preparation_id)


@router.post("/preparations/{preparation_id}/stop", response=PreparationOut)
def stop_preparation(request: HttpRequest, preparation_id: int) -> Preparation:
    stop_job(find(Preparation, preparation_id))
    return find(Preparation, preparation_id)
