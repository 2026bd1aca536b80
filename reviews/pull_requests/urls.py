from django.urls import path

from reviews.pull_requests import views

urlpatterns = [
    path("task/<int:task_id>/pull-request", views.propose, name="task_pull_request"),
    path("task/<int:task_id>/pull-request/draft", views.draft, name="pull_request_draft"),
    path("task/<int:task_id>/feedback", views.forward, name="feedback_send"),
    path("pull-request/<int:pk>/fix", views.fix_ci, name="pull_request_fix"),
    path("pull-request/<int:pk>/merge", views.merge, name="pull_request_merge"),
]
