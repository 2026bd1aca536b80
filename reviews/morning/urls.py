from django.urls import path

from reviews.morning import views

urlpatterns = [
    path("morning", views.page, name="morning_review"),
    path("morning/land", views.land, name="morning_land"),
    path("morning/<int:task_id>", views.card, name="morning_card"),
    path("morning/<int:task_id>/approve", views.approve, name="morning_approve"),
    path("morning/<int:task_id>/take-back", views.take_back, name="morning_take_back"),
    path("morning/<int:task_id>/send-back", views.send_back, name="morning_send_back"),
]
