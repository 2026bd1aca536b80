from django.urls import path

from agents.terminals import views

urlpatterns = [
    path("process/<int:process_id>/terminal", views.terminal, name="terminal"),
    path("terminal/new", views.launch, {"intent": "start"}, name="terminal_open"),
    path("batch/new", views.launch, {"intent": "batch"}, name="batch_start"),
    path("session/<int:session_id>/terminal", views.resume, name="session_terminal"),
    path("worktree/<int:worktree_id>/dev-server", views.dev_server, name="dev_server"),
    path("settings/commands", views.index, name="command_templates"),
    path("template", views.edit, name="template_create"),
    path("template/order", views.reorder, name="template_order"),
    path("template/<int:template_id>", views.edit, name="template_edit"),
    path("template/<int:template_id>/remove", views.remove, name="template_remove"),
    path("template/<int:template_id>/restore", views.restore, name="template_restore"),
]
