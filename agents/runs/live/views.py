from contextlib import suppress

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from agents.job_queue.services import stop_job
from agents.runs.forms import RunForm
from agents.runs.live import services
from agents.runs.live.models import LiveAgent
from tasks.lib.errors import Refused, find
from tasks.lib.web.responses import cleaned, done
from tasks.models import Task

CHOICES = ("harness_id", "worktree_id", "permissions", "new_session", "session")


@require_POST
def start(request: HttpRequest, task_id: int | None = None) -> HttpResponse:
    """Start the agent while its prompt is being typed."""
    with suppress(Refused):  # Sending the prompt tells the cause.
        fields = cleaned(RunForm(request.POST))
        task = find(Task, task_id) if task_id else None
        services.start_ahead(task, **{name: fields[name] for name in CHOICES if name in fields})
    return HttpResponse(status=204)


@require_POST
def stop(request: HttpRequest, agent_id: int) -> HttpResponse:
    stop_job(find(LiveAgent, agent_id))
    return done(request)


@require_POST
def stop_command(request: HttpRequest, agent_id: int, pid: int) -> HttpResponse:
    services.stop_command(find(LiveAgent, agent_id), pid)
    return done(request)
