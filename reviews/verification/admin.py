from django.contrib import admin
from django.forms import ModelForm
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents.job_queue.services import stop_job
from reviews.comments.follow_ups import ask_to_fix
from reviews.verification.defaults import save_rules
from reviews.verification.integrity.models import Acceptance
from reviews.verification.models import Rules, Step, Verification
from tasks.lib.web.admin import RecordAdmin, ServiceAdmin, bulk_action, download, register_records

STOP, FIX = bulk_action("stop", _("Stop"), stop_job), bulk_action("fix", _("Ask the agent to fix it"), ask_to_fix)


@admin.register(Rules)
class RulesAdmin(ServiceAdmin):
    fields = ["repository", "checks", "method", "width", "ci_fixes", "auto_merge"]
    list_display = ["repository", "checks", "method", "width", "ci_fixes", "auto_merge"]
    list_filter = ["method"]
    list_select_related = ["repository"]
    search_fields = ["checks", "repository__name"]
    actions = [
        bulk_action("clear", _("Clear"), lambda rules: save_rules(rules.repository, checks="", method="")),
        download,
    ]

    def save_model(self, request: HttpRequest, obj: Rules, form: ModelForm, change: bool) -> None:
        save_rules(obj.repository, **{name: getattr(obj, name) for name in form.fields if name != "repository"})


@admin.register(Verification)
class VerificationAdmin(RecordAdmin):
    list_display = ["id", "task", "status", "error", "created_at"]
    list_filter = ["status"]
    list_select_related = ["task"]
    search_fields = ["error", "task__title"]
    actions = [STOP, FIX, download]


register_records(Step, ["label", "tree", "is_stale"], "is_stale")
register_records(Acceptance, ["path", "task_id", "created_at"], "created_at")
