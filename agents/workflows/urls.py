from django.urls import path

from agents.workflows import views

urlpatterns = [
    path("workflows", views.index, name="workflows"),
    path("workflows/new", views.edit, name="workflow_create"),
    path("workflows/preview", views.preview, name="workflow_preview"),
    path("workflows/<int:workflow_id>/remove", views.remove, name="workflow_remove"),
    path("workflows/<int:workflow_id>/restore", views.restore, name="workflow_restore"),
    path("workflow/<str:name>", views.edit, name="workflow"),
    path("task/<int:task_id>/workflow", views.enroll, name="workflow_enroll"),
    path("task/<int:task_id>/workflow/resume", views.resume, name="workflow_resume"),
    path("task/<int:task_id>/workflow/stop", views.stop, name="workflow_stop"),
    path("task/<int:task_id>/workflow/reset", views.reset, name="workflow_reset"),
]
