from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from agents.processes.api import ProcessOut
from agents.processes.models import Process
from agents.runs.sessions.models import Session
from agents.terminals import command_templates, dev_servers, services
from agents.terminals.models import CommandTemplate
from agents.worktrees.models import Recipe, Worktree
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging
from tasks.models import Task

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
        return command_templates.is_installed(template)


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
def list_templates(request: HttpRequest, response: HttpResponse, paging: Query[Paging]) -> list[CommandTemplate]:
    return paging.of(CommandTemplate.objects.all(), request, response)


@router.post("/command-templates", response={201: TemplateOut})
def create_template(request: HttpRequest, body: TemplateIn) -> Status[CommandTemplate]:
    return Status(201, command_templates.save_template(CommandTemplate(), **body.given()))


@router.post("/command-templates/order", response={204: None})
def reorder_templates(request: HttpRequest, body: OrderIn) -> Status[None]:
    """Puts these templates in the given order, in the places that they have. The others stay."""
    command_templates.reorder(body.ids)
    return Status(204, None)


@router.patch("/command-templates/{template_id}", response=TemplateOut)
def update_template(request: HttpRequest, template_id: int, body: TemplateIn) -> CommandTemplate:
    return command_templates.save_template(find(CommandTemplate, template_id), **body.given())


@router.delete("/command-templates/{template_id}", response={204: None})
def remove_template(request: HttpRequest, template_id: int) -> Status[None]:
    command_templates.remove_template(find(CommandTemplate, template_id))
    return Status(204, None)


@router.post("/command-templates/{template_id}/restore", response=TemplateOut)
def restore_template(request: HttpRequest, template_id: int) -> CommandTemplate:
    return command_templates.remove_template(find(CommandTemplate.with_removed.all(), template_id), undo=True)


class PlaceIn(Body):
    """Where to start: with a task, in its worktree, and with nothing, in an empty folder."""

    task_id: int | None = None
    worktree_id: int | None = None
    cwd: str | None = None

    def place(self) -> services.Place:
        return services.Place.of(find(Task, self.task_id) if self.task_id else None, self.worktree_id, self.cwd)


class LaunchIn(PlaceIn):
    prompt: str = ""
    provider: str = ""
    template_id: int | None = None


class DevServerIn(Body):
    # Stored as the repository's dev server command.
    command: str = ""


class DevServerOut(Schema):
    command: str
    suggestions: list[str]
    process: ProcessOut | None


@router.post("/batches", response={201: ProcessOut})
def start_batch(request: HttpRequest, body: LaunchIn) -> Status[Process]:
    """Runs an agent's own program once, with no terminal and no questions."""
    return Status(201, services.start_batch(body.place(), body.prompt, body.provider, body.template_id))


@router.post("/terminals", response={201: ProcessOut})
def open_terminal(request: HttpRequest, body: LaunchIn) -> Status[Process]:
    """Opens a terminal at /process/ID: an agent's with a provider, a template or a prompt, and else your shell."""
    if body.provider or body.template_id or body.prompt:
        return Status(201, services.open_agent(body.place(), body.prompt, body.provider, body.template_id))
    return Status(201, services.open_shell(body.place()))


@router.post("/sessions/{session_id}/terminal", response={201: ProcessOut})
def resume_in_terminal(request: HttpRequest, session_id: int) -> Status[Process]:
    """Resumes it in its agent's own interface."""
    return Status(201, services.resume_session(find(Session.objects.listed(), session_id)))


@router.get("/worktrees/{worktree_id}/dev-server", response=DevServerOut)
def get_dev_server(request: HttpRequest, worktree_id: int) -> dict[str, object]:
    """The repository's dev server command, what the worktree's files suggest, and its latest process."""
    worktree = find(Worktree, worktree_id)
    return {
        "command": Recipe.of(worktree.repository).dev_server,
        "suggestions": dev_servers.suggestions_for(worktree.path),
        "process": worktree.processes.filter(kind=Process.Kind.DEV).light().first(),
    }


@router.post("/worktrees/{worktree_id}/dev-server", response={201: ProcessOut})
def start_dev_server(request: HttpRequest, worktree_id: int, body: DevServerIn | None = None) -> Status[Process]:
    return Status(201, dev_servers.start_dev_server(find(Worktree, worktree_id), body.command if body else ""))


@router.delete("/worktrees/{worktree_id}/dev-server", response=ProcessOut)
def stop_dev_server(request: HttpRequest, worktree_id: int) -> Process:
    return dev_servers.stop_dev_server(find(Worktree, worktree_id))
