from django.urls import path

from tasks.views import activity, gates, repositories, tasks

urlpatterns = [
    path("task/new", tasks.create, name="task_create"),
    path("task/<int:task_id>/update", tasks.update, name="task_update"),
    path("task/<int:task_id>/repository", tasks.link_repository, name="task_link_repository"),
    path("task/<int:task_id>/step", tasks.tick_step, name="task_tick_step"),
    path("task/<int:task_id>/delete", tasks.delete, name="task_delete"),
    path("task/<int:task_id>/restore", tasks.restore, name="task_restore"),
    path("gate/<int:gate_id>/answer", gates.answer, name="gate_answer"),
    path("activity", activity.timeline, name="activity"),
    path("operations", activity.operations, name="operations"),
    path("settings/repositories", repositories.index, name="repositories"),
    path("repository/pick", repositories.pick, name="repository_pick"),
    path("repository/add", repositories.add, name="repository_add"),
    path("repository/<int:repository_id>", repositories.edit, name="repository_edit"),
    path("repository/<int:repository_id>/remove", repositories.remove, name="repository_remove"),
    path("repository/<int:repository_id>/restore", repositories.restore, name="repository_restore"),
    path("group/new", repositories.edit_group, name="group_create"),
    path("group/<int:group_id>", repositories.edit_group, name="group_edit"),
    path("group/<int:group_id>/delete", repositories.delete_group, name="group_delete"),
]
