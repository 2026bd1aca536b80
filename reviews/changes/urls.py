from django.urls import path

from reviews.changes import views

urlpatterns = [
    path("task/<int:task_id>/change", views.create, name="change_create"),
    path("task/<int:task_id>/change/<int:item_id>", views.record_merge, name="change_record"),
    path("change/<int:change_id>", views.edit, name="change_edit"),
    path("change/<int:change_id>/status", views.move, name="change_move"),
    path("change/<int:change_id>/intervene", views.intervene, name="change_intervene"),
    path("change/<int:change_id>/remove", views.remove, name="change_remove"),
    path("intervention/<int:intervention_id>/remove", views.remove_intervention, name="intervention_remove"),
    path("metrics", views.metrics_page, name="metrics"),
    path("metrics/baseline/<slug:metric>", views.baseline, name="baseline"),
]
