"""The settings page of repositories, and the views that edit them and their groups."""

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.forms import GroupForm, RepositoryForm
from tasks.lib.errors import Invalid, find
from tasks.lib.folders import list_folders
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, RepositoryGroup, Task
from tasks.services import repositories
from tasks.services.tasks import set_repository_link


def index(request: HttpRequest) -> HttpResponse:
    groups = RepositoryGroup.objects.prefetch_related("repositories")
    prepared = Repository.objects.filter(pk=OuterRef("pk"), preparations__status="succeeded")
    context = {
        "page": page_of(request, Repository.objects.annotate(is_prepared=Exists(prepared)), 100),
        "groups": groups,
    }
    return render(request, "tasks/repositories.html", context)


def pick(request: HttpRequest) -> HttpResponse:
    """Show the folder picker. With `?task=`, what it adds is also linked to that task."""
    return dialog(request, "tasks/picker.html", _listing(request.GET.get("path", "")))


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    added, errors = repositories.add_repositories(path for path in request.POST.getlist("paths") if path.strip())
    for repository in added if request.POST.get("task") else []:
        set_repository_link(find(Task, request.POST["task"]), repository.pk, linked=True)
    report = _("Added %(names)s.") % {"names": ", ".join(map(str, added))} if added else ""
    if errors or not added:
        raise Invalid(" ".join([report, *errors.values()]).strip() or _("Tick a repository, or type its path."))
    return done(request, report)


def edit(request: HttpRequest, repository_id: int) -> HttpResponse:
    repository = find(Repository, repository_id)
    if request.method != "POST":
        return dialog(request, "tasks/repository.html", {"repository": repository})
    repositories.update_repository(repository, **RepositoryForm(request.POST).given())
    return done(request, _("Saved."))


@require_POST
def remove(request: HttpRequest, repository_id: int) -> HttpResponse:
    repository = find(Repository, repository_id)
    repositories.remove_repository(repository)
    message = _("Removed %(name)s. Its folder was not touched.") % {"name": repository}
    return done(request, message, undo=reverse("repository_restore", args=[repository.pk]))


@require_POST
def restore(request: HttpRequest, repository_id: int) -> HttpResponse:
    repositories.add_repository(find(Repository.with_removed.all(), repository_id).path)
    return done(request)


def edit_group(request: HttpRequest, group_id: int | None = None) -> HttpResponse:
    group = find(RepositoryGroup, group_id) if group_id else RepositoryGroup()
    if request.method == "POST":
        repositories.save_group(group, **cleaned(GroupForm(request.POST)))
        return done(request, _("Saved."))
    members = group.repository_ids if group.pk else []
    return dialog(request, "tasks/group.html", {"group": group, "members": members, "all": Repository.objects.all()})


@require_POST
def delete_group(request: HttpRequest, group_id: int) -> HttpResponse:
    repositories.delete_group(find(RepositoryGroup, group_id))
    return done(request, _("Deleted the group."))


def _listing(path: str) -> dict[str, object]:
    try:
        return {"listing": list_folders(path)}
    except Invalid as problem:  # A path can still be typed.
        if path:
            raise
        return {"problem": problem}
