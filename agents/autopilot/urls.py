from django.urls import path

from agents.autopilot import views

urlpatterns = [
    path("autopilot", views.index, name="autopilot"),
    path("autopilot/start", views.start, name="autopilot_start"),
    path("autopilot/stop", views.stop, name="autopilot_stop"),
    path("autopilot/plan/<int:plan_id>", views.add_plan, name="autopilot_plan"),
]
