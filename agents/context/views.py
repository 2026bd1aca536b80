from dataclasses import asdict

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.context import prompts, services
from agents.context.forms import PromptForm, ResearchForm
from agents.context.options import AGENT_PROMPTS
from agents.context.saved_prompts import KINDS, SavedPrompt
from agents.panels import harness_choices
from items.models import Association, Item
from items.models.item import HEAVY
from items.search import ITEM
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Task
from tasks.search.index import matching_ids
from tasks.search.tasks import suggest_tasks

MOST_MENTIONS = 5
VARIABLES = {"task_variables": prompts.TASK_VARIABLES, "item_variables": prompts.ITEM_VARIABLES}


@require_POST
def refresh(request: HttpRequest, task_id: int) -> HttpResponse:
    services.refresh_context(find(Task, task_id))
    return done(request)


@require_POST
def name(request: HttpRequest, task_id: int) -> HttpResponse:
    services.name_from_slack(find(Task, task_id))
    return done(request)


def research(request: HttpRequest) -> HttpResponse:
    task = find(Task, request.GET["task"]) if "task" in request.GET else None
    if request.method == "POST":
        item = services.research(task=task, **cleaned(ResearchForm(request.POST)))
        return done(request, go_to="" if task else item.get_absolute_url())
    items = [link.item for link in task.associations.live().light()[:20]] if task else []
    picked = Item.objects.filter(pk=number_in(request, "item")).first()
    context = {"items": [picked] if picked else items, "picked": picked, **harness_choices(task)}
    return dialog(request, "agents/context/research.html", context)


def variables(request: HttpRequest, task_id: int) -> HttpResponse:
    items = prompts.Variables.of(find(Task, task_id)).items
    return render(request, "agents/context/_variables.html", {**VARIABLES, "lettered": list(items.items())})


def mentions(request: HttpRequest) -> JsonResponse:
    """Offer the items and tasks that `@` may name. With nothing typed, the items are the task's own."""
    kind, _colon, typed = request.GET.get("q", "")[:200].rpartition(":")
    task_id, words = number_in(request, "task"), typed.removeprefix("#")
    items = Item.objects.defer(*HEAVY)
    if words:
        items = items.filter(Q(pk__in=matching_ids(ITEM, words)) | Q(pk=words[:18] if words.isdecimal() else 0))
    elif kind != "item":
        items = items.filter(pk__in=Association.objects.live().filter(task=task_id).values("item"))
    found = {
        "item": items[:MOST_MENTIONS],
        "task": [each for each in suggest_tasks(typed, MOST_MENTIONS) if each.pk != task_id],
    }
    rows = [
        {"text": f"{name}:{each.pk}", "kind": name, "title": str(each)}
        for name, offered in found.items()
        for each in (offered if kind in ("", name) else [])
    ]
    return JsonResponse({"rows": rows})


def prompt_list(request: HttpRequest) -> HttpResponse:
    return render(request, "agents/context/prompts.html", {"prompts": AGENT_PROMPTS.get()})


def edit_prompt(request: HttpRequest) -> HttpResponse:
    old = prompts.find_prompt(request.GET.get("replacing", ""))
    if request.method != "POST":
        return dialog(request, "agents/context/prompt.html", {"prompt": old, "kinds": KINDS, **VARIABLES})
    fields = request.session.pop("removed_prompt", {}) if "undo" in request.GET else request.POST
    prompts.save_prompt(SavedPrompt(**cleaned(PromptForm(fields))), old.label if old else "")
    return done(request)


@require_POST
def remove_prompt(request: HttpRequest) -> HttpResponse:
    request.session["removed_prompt"] = asdict(prompts.remove_prompt(request.POST.get("label", "")))
    return done(request, _("Removed the prompt."), undo=reverse("prompt_edit", query={"undo": "1"}))
