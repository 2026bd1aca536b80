from django.urls import path

from agents.schedules import views

urlpatterns = [
    path("schedules", views.index, name="schedules"),
    path("schedules/history", views.history, name="schedule_history"),
    path("schedule/new", views.edit, name="schedule_create"),
    path("schedule/preview", views.preview, name="schedule_preview"),
    path("schedule/<int:schedule_id>", views.detail, name="schedule"),
    path("schedule/<int:schedule_id>/edit", views.edit, name="schedule_edit"),
    path("schedule/<int:schedule_id>/run", views.run, name="schedule_run"),
    path("schedule/<int:schedule_id>/remove", views.remove, name="schedule_remove"),
    path("schedule/<int:schedule_id>/restore", views.restore, name="schedule_restore"),
]
