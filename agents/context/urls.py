from django.urls import path

from agents.context import views

urlpatterns = [
    path("task/<int:task_id>/refresh", views.refresh, name="context_refresh"),
    path("task/<int:task_id>/name", views.name, name="task_name"),
    path("task/<int:task_id>/variables", views.variables, name="prompt_variables"),
    path("mentions", views.mentions, name="mentions"),
    path("research", views.research, name="research"),
    path("settings/prompts", views.prompt_list, name="prompts"),
    path("prompt", views.edit_prompt, name="prompt_edit"),
    path("prompt/remove", views.remove_prompt, name="prompt_remove"),
]
