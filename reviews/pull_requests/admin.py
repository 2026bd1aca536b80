from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from reviews.pull_requests import feedback, services
from reviews.pull_requests.models import Alert, TaskPullRequest
from tasks.lib.web.admin import RecordAdmin, bulk_action, download, register_records


@admin.register(TaskPullRequest)
class TaskPullRequestAdmin(RecordAdmin):
    list_display = ["id", "item", "task", "item__state", "ci_fixes", "concluded_at"]
    list_filter = ["item__state"]
    list_select_related = ["item", "task"]
    search_fields = ["item__external_id", "task__title"]
    actions = [
        bulk_action("fix", _("Ask the agent to fix it"), lambda pull: feedback.fix_ci(pull.task, pull.item)),
        bulk_action("merge", _("Merge"), services.merge),
        download,
    ]


register_records(Alert, ["reason", "kind", "obstacle", "created_at"], "kind")
