from django.urls import path

from reviews.preparation import views

urlpatterns = [
    path("repository/<int:repository_id>/preparation", views.detail, name="preparation"),
    path("repository/<int:repository_id>/proposals", views.proposals, name="proposals"),
    path("repository/<int:repository_id>/prepare", views.prepare, name="repository_prepare"),
    path("preparation/<int:preparation_id>/stop", views.stop, name="preparation_stop"),
]
