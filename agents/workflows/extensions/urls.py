from django.urls import path

from agents.workflows.extensions import views

urlpatterns = [
    path("extensions", views.index, name="extensions"),
    path("extension/add", views.add, name="extension_add"),
    path("extension/<int:extension_id>/update", views.update, name="extension_update"),
    path("extension/<int:extension_id>/remove", views.remove, name="extension_remove"),
]
