from django.urls import path

from agents.harnesses import views

urlpatterns = [
    path("settings/agents", views.index, name="harnesses"),
    path("harness", views.edit, name="harness_create"),
    path("harness/<slug:harness_id>", views.edit, name="harness_edit"),
    path("harness/<slug:harness_id>/default", views.make_default, name="harness_default"),
    path("harness/<slug:harness_id>/release", views.release_harness, name="harness_release"),
    path("harness/<slug:harness_id>/delete", views.delete, name="harness_delete"),
]
