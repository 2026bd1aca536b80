from django.urls import path

from stack import views

urlpatterns = [
    path("stack", views.page, name="stack"),
    path("stack/new", views.push_new, name="stack_push_new"),
    path("task/<int:task_id>/push", views.push, name="stack_push"),
    path("stack/<int:entry_id>/move", views.move, name="stack_move"),
    path("stack/<int:entry_id>/status", views.set_status, name="stack_status"),
    path("stack/<int:entry_id>/reopen/<int:snapshot_id>", views.reopen, name="stack_reopen"),
    path("stack/<int:entry_id>/remove", views.remove, name="stack_remove"),
    path("stack/<int:entry_id>/put-back", views.put_back, name="stack_put_back"),
]
