from django.urls import path

from agents.jobs import views

urlpatterns = [
    path("queue", views.index, name="queue"),
]
