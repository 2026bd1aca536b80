from django.urls import path

from agentic_site.access import views
from agentic_site.access.login import login

urlpatterns = [
    path("login", login, name="login"),
    path("settings/devices", views.devices, name="devices"),
    path("device/new", views.add_device, name="device_add"),
    path("device/<int:device_id>/sign-out", views.sign_out, name="device_sign_out"),
    path("device/others/sign-out", views.sign_out_others, name="device_sign_out_others"),
    path("token/rotate", views.rotate_token, name="token_rotate"),
]
