from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.commands import templates
from agents.models import CommandTemplate
from tasks.errors import find
from tasks.web.api import Body, Paging

router = Router(tags=["command templates"])


class TemplateOut(Schema):
    id: int
    provider: str
    intent: str
    name: str
    command: str
    is_enabled: bool
    is_default: bool
    is_installed: bool

    @staticmethod
    def resolve_is_installed(template: CommandTemplate) -> bool:
        return templates.is_installed(template)


class TemplateIn(Body):
    provider: str = ""
    intent: str = Field("", description="start, resume, batch or relay.")
    name: str = ""
    command: str = ""
    is_enabled: bool = True
    is_default: bool = False


class OrderIn(Body):
    ids: list[int] = Field(max_length=1000)


@router.get("/command-templates", response=list[TemplateOut])
def list_templates(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> Any:
    return paging.of(CommandTemplate.objects.all(), request, response)


@router.post("/command-templates", response={201: TemplateOut})
def create_template(request: HttpRequest, body: TemplateIn) -> Any:
    return Status(201, templates.save_template(CommandTemplate(), **body.given()))


@router.post("/command-templates/order", response={204: None})
def reorder_templates(request: HttpRequest, body: OrderIn) -> Any:
    """These swap places among themselves, and the others stay."""
    templates.reorder(body.ids)
    return Status(204, None)


@router.patch("/command-templates/{template_id}", response=TemplateOut)
def update_template(request: HttpRequest, template_id: int, body: TemplateIn) -> Any:
    return templates.save_template(find(CommandTemplate, template_id), **body.given())


@router.delete("/command-templates/{template_id}", response={204: None})
def remove_template(request: HttpRequest, template_id: int) -> Any:
    templates.remove_template(find(CommandTemplate, template_id))
    return Status(204, None)


@router.post("/command-templates/{template_id}/restore", response=TemplateOut)
def restore_template(request: HttpRequest, template_id: int) -> Any:
    return templates.remove_template(find(CommandTemplate.with_removed.all(), template_id), undo=True)
