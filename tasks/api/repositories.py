"""API routes for repositories, their groups and the folder picker."""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from ninja import Field, ModelSchema, Query, Router, Schema, Status

from tasks.lib.errors import find
from tasks.lib.folders import Listing, list_folders
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.lib.web.model_schemas import as_stored
from tasks.models import Repository, RepositoryGroup
from tasks.services import repositories

router = Router(tags=["repositories"])


@as_stored
class RepositoryOut(ModelSchema):
    class Meta:
        model = Repository
        fields = ["id", "name", "path", "remote_url", "default_branch", "review_scan", "created_at"]


class RepositoryIn(Body):
    path: str
    name: str = ""


class RepositoryChanges(Body):
    name: str = ""
    path: str = ""
    default_branch: str = ""
    # default, include or exclude.
    review_scan: str = "default"


class PathsIn(Body):
    paths: list[str] = Field(max_length=1000)


class PathError(Schema):
    path: str
    error: str


class BulkOut(Schema):
    added: list[RepositoryOut]
    errors: list[PathError]


class GroupOut(Schema):
    id: int
    name: str
    description: str
    repository_ids: list[int]
    created_at: datetime


class GroupIn(Body):
    name: str = ""
    description: str = ""
    repository_ids: list[int] = Field([], max_length=1000)


@router.get("/fs/list", response=Listing)
def list_folder(request: HttpRequest, path: str = "") -> Listing:
    """Lists the folders in `path`, which must lie within AGENTIC_FS_ROOT."""
    return list_folders(path)


@router.get("/repositories", response=list[RepositoryOut], auth=agents_too)
def list_repositories(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[Repository]:
    return paging.of(Repository.objects.all(), request, response)


@router.post("/repositories", response={201: RepositoryOut})
def add_repository(request: HttpRequest, body: RepositoryIn) -> Status[Repository]:
    return Status(201, repositories.add_repository(body.path, body.name))


@router.post("/repositories/bulk", response=BulkOut)
def add_repositories(request: HttpRequest, body: PathsIn) -> dict[str, object]:
    added, errors = repositories.add_repositories(body.paths)
    return {"added": added, "errors": [{"path": path, "error": error} for path, error in errors.items()]}


@router.get("/repositories/{repository_id}", response=RepositoryOut, auth=agents_too)
def get_repository(request: HttpRequest, repository_id: int) -> Repository:
    return find(Repository, repository_id)


@router.patch("/repositories/{repository_id}", response=RepositoryOut)
def update_repository(request: HttpRequest, repository_id: int, body: RepositoryChanges) -> Repository:
    return repositories.update_repository(find(Repository, repository_id), **body.given())


@router.delete("/repositories/{repository_id}", response={204: None})
def remove_repository(request: HttpRequest, repository_id: int) -> Status[None]:
    """Removes a repository from Agentic. Its folder is not touched."""
    repositories.remove_repository(find(Repository, repository_id))
    return Status(204, None)


@router.get("/groups", response=list[GroupOut], auth=agents_too)
def list_groups(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[RepositoryGroup]:
    return paging.of(RepositoryGroup.objects.prefetch_related("repositories"), request, response)


@router.post("/groups", response={201: GroupOut})
def create_group(request: HttpRequest, body: GroupIn) -> Status[RepositoryGroup]:
    return Status(201, repositories.save_group(RepositoryGroup(), **body.given()))


@router.get("/groups/{group_id}", response=GroupOut, auth=agents_too)
def get_group(request: HttpRequest, group_id: int) -> RepositoryGroup:
    return find(RepositoryGroup, group_id)


@router.patch("/groups/{group_id}", response=GroupOut)
def update_group(request: HttpRequest, group_id: int, body: GroupIn) -> RepositoryGroup:
    return repositories.save_group(find(RepositoryGroup, group_id), **body.given())


@router.delete("/groups/{group_id}", response={204: None})
def delete_group(request: HttpRequest, group_id: int) -> Status[None]:
    repositories.delete_group(find(RepositoryGroup, group_id))
    return Status(204, None)
