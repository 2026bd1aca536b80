from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.commands import templates
from agents.commands.arguments import NAMES
from agents.forms import OrderForm, TemplateForm
from agents.models import CommandTemplate
from tasks.errors import find
from tasks.web.responses import cleaned, dialog, done

SHOWN = 500


def index(request: HttpRequest) -> HttpResponse:
    rows = [(each, templates.is_installed(each)) for each in CommandTemplate.objects.all()[:SHOWN]]
    groups = [(intent, [row for row in rows if row[0].intent == intent]) for intent in templates.Intent]
    return render(request, "agents/command_templates.html", {"groups": groups})


def edit(request: HttpRequest, template_id: int | None = None) -> HttpResponse:
    template = (
        find(CommandTemplate, template_id) if template_id else CommandTemplate(intent=request.GET.get("intent", ""))
    )
    if request.method != "POST":
        context = {
            "template": template,
            "intents": templates.Intent.choices,
            "names": [f"{{{each}}}" for each in NAMES],
        }
        return dialog(request, "agents/command_template.html", context)
    templates.save_template(template, **TemplateForm(request.POST).given())
    return done(request)


@require_POST
def reorder(request: HttpRequest) -> HttpResponse:
    templates.reorder(cleaned(OrderForm(request.POST))["order"])
    return done(request)


@require_POST
def remove(request: HttpRequest, template_id: int) -> HttpResponse:
    templates.remove_template(find(CommandTemplate, template_id))
    return done(request, _("Removed the template."), undo=reverse("template_restore", args=[template_id]))


@require_POST
def restore(request: HttpRequest, template_id: int) -> HttpResponse:
    templates.remove_template(find(CommandTemplate.with_removed.all(), template_id), undo=True)
    return done(request)
