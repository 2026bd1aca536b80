from django.urls import path

from reviews.landing import views

urlpatterns = [
    path("task/<int:task_id>/conflicts", views.conflicts, name="conflicts"),
    path("task/<int:task_id>/land", views.land, name="land"),
    path("task/<int:task_id>/sync", views.sync, name="task_sync"),
    path("verification/<int:pk>/stop", views.stop, {"kind": "verification"}, name="verification_stop"),
    path("verification/<int:pk>/fix", views.fix, {"kind": "verification"}, name="verification_fix"),
    path("landing/<int:pk>/stop", views.stop, {"kind": "landing"}, name="landing_stop"),
    path("landing/<int:pk>/fix", views.fix, {"kind": "landing"}, name="landing_fix"),
    path("landing/<int:pk>/revert", views.revert, name="landing_revert"),
]
