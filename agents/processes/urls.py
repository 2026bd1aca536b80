from django.urls import path

from agents.processes import views

urlpatterns = [
    path("process/<int:process_id>", views.detail, name="process"),
    path("process/<int:process_id>/stamp", views.stamp, name="process_stamp"),
    path("process/<int:process_id>/stop", views.stop, name="process_stop"),
    path("process/<int:process_id>/rerun", views.rerun, name="process_rerun"),
    path("process/<int:process_id>/let-out", views.let_out, name="process_let_out"),
    path("processes", views.index, name="processes"),
]
