from django.urls import path

from reviews.diffs import views

urlpatterns = [
    path("task/<int:task_id>/diff", views.whole, name="diff"),
    path("task/<int:task_id>/diff/state", views.state, name="diff_state"),
    path("worktree/<int:worktree_id>/diff", views.one_file, name="file_diff"),
    path("worktree/<int:worktree_id>/files", views.more_files, name="more_files"),
    path("worktree/<int:worktree_id>/image/<slug:blob>.<slug:suffix>", views.image, name="diff_image"),
]
