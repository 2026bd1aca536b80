from django.urls import path

from agentic_site.server.updates import views

urlpatterns = [
    path("settings/updates", views.index, name="updates"),
    path("updates/check", views.check, name="updates_check"),
    path("updates/harness/<slug:harness_id>", views.update, name="harness_upgrade"),
]
