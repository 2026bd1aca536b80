from django.urls import path

from agents.views import harnesses, runs, worktrees

urlpatterns = [
    path("task/<int:task_id>/run", runs.start, name="run_start"),
    path("task/<int:task_id>/refresh", runs.refresh_context, name="context_refresh"),
    path("task/<int:task_id>/worktree", worktrees.create, name="worktree_create"),
    path("worktree/<int:worktree_id>/remove", worktrees.remove, name="worktree_remove"),
    path("worktree/<int:worktree_id>/restore", worktrees.restore, name="worktree_restore"),
    path("run/<int:run_id>", runs.detail, name="run"),
    path("run/<int:run_id>/cancel", runs.cancel, name="run_cancel"),
    path("run/<int:run_id>/retry", runs.retry, name="run_retry"),
    path("conversation/<slug:scope>/<int:pk>", runs.earlier, name="conversation"),
    path("settings/agents", harnesses.index, name="harnesses"),
    path("harness", harnesses.edit, name="harness_create"),
    path("harness/<slug:harness_id>", harnesses.edit, name="harness_edit"),
    path("harness/<slug:harness_id>/default", harnesses.make_default, name="harness_default"),
    path("harness/<slug:harness_id>/delete", harnesses.delete, name="harness_delete"),
]
