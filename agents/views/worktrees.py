from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.forms import WorktreeForm
from agents.models import Worktree
from agents.worktrees import checkpoints, services
from tasks.errors import find
from tasks.models import Repository, Task
from tasks.web.responses import cleaned, dialog, done


def create(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(request, "agents/new_worktree.html", {"task": task, "repositories": Repository.objects.all()})
    worktree = services.create_worktree(task, **cleaned(WorktreeForm(request.POST)))
    return done(request, _("The worktree %(branch)s is ready.") % {"branch": worktree})


@require_POST
def remove(request: HttpRequest, worktree_id: int) -> HttpResponse:
    services.remove_worktree(find(Worktree, worktree_id))
    undo = reverse("worktree_restore", args=[worktree_id])
    return done(request, _("Removed the worktree. Its branch and a checkpoint are kept."), undo=undo)


@require_POST
def restore(request: HttpRequest, worktree_id: int) -> HttpResponse:
    checkpoints.restore_worktree(find(Worktree, worktree_id))
    return done(request, _("Restored the worktree."))
