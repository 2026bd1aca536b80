"""The dialog that starts an agent on a new task in one step."""

from django.http import HttpRequest, HttpResponse

from agentic_site.pages import task_services
from agents.panels import harness_choices
from agents.runs.forms import StartForm
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository


def start(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        run = task_services.start_task(**cleaned(StartForm(request.POST, request.FILES)))
        return done(request, go_to=run.session.get_absolute_url())
    repositories = list(Repository.objects.all())
    last = task_services.last_start()
    linked = last.task.repository_ids if last and last.task else []
    chosen = next((each for each in repositories if each.pk in linked[:1]), next(iter(repositories), None))
    context = {"repositories": repositories, "chosen_repository": chosen}
    return dialog(
        request, "agentic_site/pages/start.html", context | harness_choices(chosen=task_services.remembered_harness())
    )
