"""Views that pick and file GitHub issues, and remind reviewers."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.forms import IssueForm, PokeForm
from items.references import github_repository_of
from items.services import issues, reminders
from items.services.issue_drafts import draft_issue
from items.services.items import find_item
from items.services.people import person_with_login, slack_id_of
from tasks.lib.errors import Refused, find
from tasks.lib.web.responses import changes_nothing, cleaned, dialog, done
from tasks.models import Task


def _names(task: Task | None = None) -> list[str]:
    repositories = [*(issues.repositories_on_github(task) if task else []), *issues.repositories_on_github()]
    return list(dict.fromkeys(github_repository_of(each.remote_url) for each in repositories))


def pick(request: HttpRequest) -> HttpResponse:
    return dialog(request, "items/pick_issue.html", {"names": _names()})


def listing(request: HttpRequest) -> HttpResponse:
    name = request.GET.get("repository", "")
    try:
        context = {"issues": issues.list_issues(name, request.GET.get("q", ""))} if name else {}
    except Refused as problem:
        return render(request, "items/_issues.html", {"problem": problem})
    return render(request, "items/_issues.html", context)


def file(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        draft = draft_issue(task, next(iter(names := _names(task)), ""))
        return dialog(request, "items/file_issue.html", {"task": task, "names": names, "draft": draft})
    fields = IssueForm(request.POST).given()
    item = issues.file_issue(task, fields.pop("repository", ""), **fields)
    return done(request, _("It is filed as %(name)s.") % {"name": item.external_id})


@changes_nothing
@require_POST
def warnings(request: HttpRequest, task_id: int) -> HttpResponse:
    fields = cleaned(IssueForm(request.POST))
    draft = draft_issue(find(Task, task_id), fields["repository"], fields["title"], fields["body"])
    return render(request, "items/_issue_warnings.html", {"draft": draft})


def poke(request: HttpRequest, item_id: int) -> HttpResponse:
    item = find_item(item_id)
    if request.method == "POST":
        return done(request, _("Poked %(name)s.") % reminders.poke(item, **cleaned(PokeForm(request.POST))))
    person = person_with_login(login := request.GET.get("login", ""))
    context = {
        "login": login,
        "slack_id": slack_id_of(person) if person else "",
        "message": reminders.usual_message(item),
    }
    return dialog(request, "items/poke.html", context)
