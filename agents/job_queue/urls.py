from django.urls import path

from agents.job_queue import views

urlpatterns = [
    path("queue", views.index, name="queue"),
]
