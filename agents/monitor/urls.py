from django.urls import path

from agents.monitor import views

urlpatterns = [
    path("session/<int:session_id>/handoff", views.handoff_of_session, name="session_handoff"),
    path("session/<int:session_id>/monitor", views.detail_of_session, name="session_monitor"),
    path("monitor", views.index, name="monitor"),
    path("monitor/columns", views.columns, name="monitor_columns"),
    path("monitor/totals", views.totals, name="monitor_totals"),
    path("monitor/stamp", views.stamp, name="monitor_stamp"),
    path("monitor/<int:session_id>", views.detail, name="monitored"),
    path("monitor/<int:session_id>/entries", views.entries, name="monitored_entries"),
    path("monitor/<int:session_id>/diff", views.diff, name="monitored_diff"),
    path("monitor/<int:session_id>/task", views.make_task, name="monitored_task"),
    path("monitor/<int:session_id>/terminal", views.resume, name="monitored_terminal"),
    path("monitor/<int:session_id>/handoff", views.handoff, name="handoff"),
]
