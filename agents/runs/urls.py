from django.urls import path

from agents.runs import views

urlpatterns = [
    path("task/<int:task_id>/run", views.start, name="run_start"),
    path("attachment/<int:attachment_id>", views.attachment, name="attachment"),
    path("run/<int:run_id>/steer", views.steer, name="run_steer"),
    path("run/<int:run_id>", views.detail, name="run"),
    path("run/<int:run_id>/cancel", views.cancel, name="run_cancel"),
    path("run/<int:run_id>/retry", views.retry, name="run_retry"),
    path("conversation/<slug:scope>/<int:pk>", views.earlier, name="conversation"),
]
