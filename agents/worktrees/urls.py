from django.urls import path

from agents.worktrees import views

urlpatterns = [
    path("task/<int:task_id>/worktree", views.create, name="worktree_create"),
    path("worktree/<int:worktree_id>/remove", views.remove, name="worktree_remove"),
    path("worktree/<int:worktree_id>/restore", views.restore, name="worktree_restore"),
    path("worktree/<int:worktree_id>/state", views.state, name="worktree_state"),
    path("worktree/<int:worktree_id>/setup", views.setup, name="worktree_setup"),
    path("repository/<int:repository_id>/recipe", views.recipe, name="recipe"),
    path("checkpoint/<int:checkpoint_id>/restore", views.restore_checkpoint, name="checkpoint_restore"),
]
