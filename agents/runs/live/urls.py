from django.urls import path

from agents.runs.live import views

urlpatterns = [
    path("task/<int:task_id>/live-agent", views.start, name="live_agent_start"),
    path("live-agent", views.start, name="live_agent_start"),
    path("live-agent/<int:agent_id>/stop", views.stop, name="live_agent_stop"),
    path("live-agent/<int:agent_id>/command/<int:pid>/stop", views.stop_command, name="background_stop"),
]
