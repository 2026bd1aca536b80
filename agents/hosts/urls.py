from django.urls import path

from agents.hosts import views

urlpatterns = [
    path("host/<int:host_id>/drain", views.drain_host, name="host_drain"),
    path("host/<int:host_id>/resume", views.resume_host, name="host_resume"),
    path("host/<int:host_id>/remove", views.remove_host, name="host_remove"),
    path("between-hosts", views.answer),
]
