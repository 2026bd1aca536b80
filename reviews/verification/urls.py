from django.urls import path

from reviews.verification import views

urlpatterns = [
    path("task/<int:task_id>/verify", views.verify, name="verify"),
    path("repository/<int:repository_id>/rules", views.rules, name="rules"),
]
