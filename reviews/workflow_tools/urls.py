from django.urls import path

from reviews.workflow_tools import views

urlpatterns = [
    path("plan/<int:plan_id>/compare", views.compare, name="plan_compare"),
]
