from django.urls import path

from agentic_site.notifications import views

urlpatterns = [
    path("settings/notifications", views.settings_page, name="notifications"),
    path("notifications/test", views.test, name="notification_test"),
    path("channel/new", views.add, name="channel_add"),
    path("channel/<int:channel_id>/remove", views.remove, name="channel_remove"),
    path("channel/<int:channel_id>/restore", views.restore, name="channel_restore"),
    path("delivery/<int:delivery_id>/resend", views.resend, name="delivery_resend"),
]
