from functools import partial

from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.worktrees.checkpoints.services import restore_checkpoint, restore_worktree
from agents.worktrees.models import BaseFetch, Checkpoint, Recipe, StackBase, Worktree
from agents.worktrees.recipes import save_recipe, start_setup
from agents.worktrees.services import remove_worktree
from tasks.lib.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download, register_records


@admin.register(Worktree)
class WorktreeAdmin(RecordAdmin):
    list_display = ["id", "branch", "task", "repository", "path", "removed_at"]
    list_filter = [("removed_at", admin.EmptyFieldListFilter), "repository"]
    list_select_related = ["task", "repository"]
    search_fields = ["branch", "path", "task__title"]
    actions = [
        bulk_action("remove", _("Save a checkpoint and remove"), partial(remove_worktree, only_if_landed=True)),
        bulk_action("restore", _("Restore"), restore_worktree),
        bulk_action("set_up", _("Run the setup"), start_setup),
        download,
    ]


@admin.register(Checkpoint)
class CheckpointAdmin(RecordAdmin):
    list_display = ["id", "path", "reason", "commit", "created_at"]
    list_filter = ["reason"]
    search_fields = ["commit", "branch", "path", "task__title"]
    actions = [bulk_action("restore", _("Restore"), restore_checkpoint), download]


@admin.register(Recipe)
class RecipeAdmin(ServiceAdmin):
    list_display = ["repository", "setup", "teardown", "sandbox"]
    list_filter = ["repository"]
    list_select_related = ["repository"]
    search_fields = ["repository__name", "copy_files", "setup", "teardown"]
    actions = [download]

    def get_readonly_fields(self, request: HttpRequest, obj: Recipe | None = None) -> list[str]:
        return ["repository"] if obj else []

    def save_model(self, request: HttpRequest, obj: Recipe, form: ModelForm, change: bool) -> None:
        names = ("copy_files", "setup", "teardown", "dev_server", "sandbox", "allowances")
        save_recipe(obj.repository, **{name: getattr(obj, name) for name in names})


register_records(BaseFetch, ["branch", "remote", "fetched_at", "error"], "remote")
register_records(StackBase, ["commit", "worktree", "created_at"], "worktree__repository")
