from django.urls import path

from reviews.files import views

urlpatterns = [
    path("repository/<int:repository_id>/paths", views.repository_paths, name="repository_paths"),
    path("worktree/<int:worktree_id>/paths", views.worktree_paths, name="worktree_paths"),
    path("worktree/<int:worktree_id>/search", views.search, name="code_search"),
    path("worktree/<int:worktree_id>/file", views.file, name="worktree_file"),
    path("worktree/<int:worktree_id>/file/image", views.image, name="worktree_image"),
]
