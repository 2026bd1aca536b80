from django.urls import path

from agents.runs.usage import views

urlpatterns = [
    path("task/<int:task_id>/budget", views.budget, name="budget"),
    path("usage", views.index, name="usage"),
]
