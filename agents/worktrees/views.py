from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.worktrees import recipes, services
from agents.worktrees.checkpoints import services as checkpoints
from agents.worktrees.forms import RecipeForm, WorktreeForm
from agents.worktrees.models import Checkpoint, Recipe, Worktree
from agents.worktrees.state import read_state
from tasks.lib.branches import recent_branches
from tasks.lib.errors import find
from tasks.lib.git import ask_git
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, Task


def create(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        branches = dict.fromkeys(name for each in task.linked_repositories[:5] for name in recent_branches(each.path))
        return dialog(
            request,
            "agents/worktrees/new_worktree.html",
            {"task": task, "repositories": Repository.objects.all(), "branches": branches},
        )
    worktree = services.create_worktree(task, **cleaned(WorktreeForm(request.POST)))
    return done(request, _("Created the worktree %(branch)s.") % {"branch": worktree})


@require_POST
def remove(request: HttpRequest, worktree_id: int) -> HttpResponse:
    services.remove_worktree(find(Worktree, worktree_id), only_if_landed="only_if_landed" in request.POST)
    undo = reverse("worktree_restore", args=[worktree_id])
    return done(request, _("Removed the worktree. Its branch and a checkpoint are kept."), undo=undo)


@require_POST
def restore(request: HttpRequest, worktree_id: int) -> HttpResponse:
    checkpoints.restore_worktree(worktree := find(Worktree, worktree_id))
    message = _("Restored the worktree, on the branch %(branch)s.") % {"branch": worktree}
    return done(request, f"{message} {worktree.warning}".strip())


def state(request: HttpRequest, worktree_id: int) -> HttpResponse:
    """Show a worktree's state. It is loaded after the page, which git and the disk must not hold up."""
    worktree = find(Worktree, worktree_id)
    return render(
        request, "agents/worktrees/_worktree_state.html", {"worktree": worktree, "state": read_state(worktree)}
    )


@require_POST
def setup(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = find(Worktree, worktree_id)
    if "skip" in request.POST:
        recipes.skip_setup(worktree)
    else:
        recipes.start_setup(worktree, is_by_person=True)
    return done(request)


def recipe(request: HttpRequest, repository_id: int) -> HttpResponse:
    repository = find(Repository, repository_id)
    if request.method != "POST":
        return dialog(request, "agents/worktrees/recipe.html", {"recipe": Recipe.of(repository)})
    recipes.save_recipe(repository, **RecipeForm(request.POST).given())
    return done(request, _("Saved."))


def restore_checkpoint(request: HttpRequest, checkpoint_id: int) -> HttpResponse:
    checkpoint, everything = find(Checkpoint, checkpoint_id), "all" in request.GET
    if request.method != "POST":
        facts = {"checkpoint": checkpoint, "everything": everything}
        return dialog(
            request,
            "agents/worktrees/restore.html",
            facts | {"preview": checkpoints.preview_restore(checkpoint, everything)},
        )
    undo = checkpoints.restore_checkpoint(checkpoint, everything, request.POST.get("expected", "")).undo
    branch = ask_git(undo.path, "branch", "--show-current")
    message = (
        _("Restored the files, on the branch %(branch)s.") if branch else _("Restored the files. HEAD is detached.")
    )
    return done(request, message % {"branch": branch}, undo=reverse("checkpoint_restore", args=[undo.pk]))
