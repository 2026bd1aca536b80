from django.urls import path

from agents.rules import views

urlpatterns = [
    path("settings/permissions", views.index, name="permission_rules"),
    path("rule", views.edit, name="rule_create"),
    path("rule/<int:rule_id>", views.edit, name="rule_edit"),
    path("rule/<int:rule_id>/remove", views.remove, name="rule_remove"),
    path("rule/<int:rule_id>/restore", views.restore, name="rule_restore"),
    path("gate/<int:gate_id>/always", views.allow_always, name="gate_always"),
]
