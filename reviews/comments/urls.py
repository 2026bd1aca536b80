from django.urls import path

from reviews.comments import views

urlpatterns = [
    path("checkpoint/<int:checkpoint_id>/take-back", views.take_back, name="file_take_back"),
    path("worktree/<int:worktree_id>/viewed", views.viewed, name="file_viewed"),
    path("worktree/<int:worktree_id>/edit", views.edit, name="file_edit"),
    path("worktree/<int:worktree_id>/discard", views.discard, name="file_discard"),
    path("worktree/<int:worktree_id>/comment", views.comment, name="line_comment_add"),
    path("line-comment/<int:comment_id>", views.edit_comment, name="line_comment_edit"),
    path("line-comment/<int:comment_id>/remove", views.remove_comment, name="line_comment_remove"),
    path("task/<int:task_id>/review", views.send, name="review_send"),
]
