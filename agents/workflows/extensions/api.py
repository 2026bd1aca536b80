from dataclasses import asdict

from django.http import HttpRequest
from ninja import Router, Schema, Status

from agents.workflows.catalog import every_extension
from agents.workflows.extensions import services
from agents.workflows.extensions.discovery import scan
from agents.workflows.extensions.models import Extension
from agents.workflows.library import catalog_of
from tasks.lib.web.api import Body, agents_too

router = Router(tags=["extensions"])


class ExtensionOut(Schema):
    name: str
    kind: str
    repository_id: int | None
    path: str
    origin: str
    tools: list[str]
    workflows: list[str]
    problems: list[str]


class ExtensionIn(Body):
    # A Python file's full path, or `pip:` and what pip takes.
    origin: str
    repository_id: int | None = None


class NewExtensionIn(Body):
    name: str
    repository_id: int | None = None


def described(only: Extension | None = None) -> list[dict[str, object]]:
    return [
        {
            **vars(each),
            "path": each.location,
            "tools": [tool["name"] for tool in each.tools],
            "workflows": workflows,
            "problems": problems,
        }
        for each, workflows, problems in every_extension()
        if only in (None, each)
    ]


@router.get("/extensions", response=list[ExtensionOut])
def list_extensions(request: HttpRequest) -> list[dict[str, object]]:
    scan(is_thorough=True)
    return described()


@router.post("/extensions", response={201: ExtensionOut})
def add_extension(request: HttpRequest, body: ExtensionIn) -> Status[dict[str, object]]:
    """Adds an extension, which is copied into the data folder and runs with your rights."""
    return Status(201, described(services.add_extension(body.origin, body.repository_id))[0])


@router.post("/extension-templates", response={201: ExtensionOut})
def new_extension(request: HttpRequest, body: NewExtensionIn) -> Status[dict[str, object]]:
    """Makes a working file to start from."""
    return Status(201, described(services.new_extension(body.name, body.repository_id))[0])


@router.post("/extensions/{name}/update", response=ExtensionOut)
def update_extension(request: HttpRequest, name: str, repository_id: int | None = None) -> dict[str, object]:
    return described(services.update_extension(services.find_extension(name, repository_id)))[0]


@router.delete("/extensions/{name}")
def remove_extension(request: HttpRequest, name: str, repository_id: int | None = None) -> dict[str, str]:
    """Removes an extension. `kept` is where its files have been moved."""
    return {"name": name, "kept": services.remove_extension(services.find_extension(name, repository_id))}


@router.get("/tools", auth=agents_too)
def list_tools(request: HttpRequest, repository_id: int | None = None) -> list[dict[str, object]]:
    """What a workflow's `tool` can name."""
    catalog = catalog_of(repository_id)
    owners = {name: extension.name for name, extension in catalog.owners.items()}
    return [asdict(tool) | {"extension": owners.get(name)} for name, tool in catalog.tools.items()]
