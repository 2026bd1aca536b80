"""The History page, and the views that take and restore snapshots."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import dialog, done
from tasks.models import Snapshot
from tasks.snapshots.create import take_snapshot
from tasks.snapshots.restore import Difference, differences, restore_snapshot

TASKS_SHOWN = 50


def index(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        take_snapshot(request.POST.get("label", ""))
        return done(request, _("Took a snapshot."))
    return render(request, "tasks/history.html", {"page": page_of(request, Snapshot.objects.whole(), 50)})


def detail(request: HttpRequest, snapshot_id: int) -> HttpResponse:
    snapshot = find(Snapshot.objects.whole(), snapshot_id)
    changed, unchanged = list[Difference](), list[Difference]()
    for each in differences(snapshot):
        (changed if each.writes else unchanged).append(each)
        if len(changed) > TASKS_SHOWN:
            break
    found = changed + unchanged
    context = {"snapshot": snapshot, "differences": found[:TASKS_SHOWN], "has_more": len(found) > TASKS_SHOWN}
    context["has_changes"] = bool(changed)
    return dialog(request, "tasks/snapshot.html", context)


@require_POST
def restore(request: HttpRequest, snapshot_id: int) -> HttpResponse:
    outcome = restore_snapshot(find(Snapshot.objects.whole(), snapshot_id))
    message = " ".join([_("Restored."), *outcome.skipped[:3]])
    go_to = reverse("task", args=[task_id]) if (task_id := number_in(request, "task")) else ""
    return done(request, message, go_to=go_to, undo=reverse("snapshot_restore", args=[outcome.undo.pk]))
