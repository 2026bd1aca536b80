from functools import partial
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from reviews import models, steps
from reviews.changes import metrics, services
from reviews.desk.lookups import want
from reviews.landing.services import revert
from reviews.preparation.services import prepare
from reviews.review.comments import remove_comment
from reviews.review.feedback import ask_to_fix
from reviews.verifying.defaults import save_rules
from tasks.web.admin import EditsOnly, RecordAdmin, ServiceAdmin, bulk_action, changed_fields, download

STOP, FIX = bulk_action("stop", _("Stop"), steps.stop), bulk_action("fix", _("Ask the agent to fix it"), ask_to_fix)


@admin.register(models.Rules)
class RulesAdmin(ServiceAdmin):
    fields = ["repository", "checks", "method"]
    list_display = ["repository", "checks", "method"]
    list_filter = ["method"]
    list_select_related = ["repository"]
    search_fields = ["checks", "repository__name"]
    actions = [bulk_action("clear", _("Clear"), lambda rules: save_rules(rules.repository, "", "")), download]

    def save_model(self, request: HttpRequest, obj: models.Rules, form: Any, change: bool) -> None:
        save_rules(obj.repository, obj.checks, obj.method)


@admin.register(models.Verification)
class VerificationAdmin(RecordAdmin):
    list_display = ["id", "task", "status", "error", "created_at"]
    list_filter = ["status"]
    list_select_related = ["task"]
    search_fields = ["error", "task__title"]
    actions = [STOP, FIX, download]


@admin.register(models.Landing)
class LandingAdmin(VerificationAdmin):
    list_display = ["id", "kind", "task", "status", "error", "created_at"]
    list_filter = ["kind", "status"]
    actions = [STOP, FIX, bulk_action("revert", _("Revert"), revert), download]


@admin.register(models.Preparation)
class PreparationAdmin(RecordAdmin):
    list_display = ["id", "repository", "status", "error", "created_at"]
    list_filter = ["status"]
    list_select_related = ["repository"]
    search_fields = ["error", "repository__name"]
    actions = [STOP, bulk_action("again", _("Prepare again"), lambda each: prepare(each.repository)), download]


@admin.register(models.Change)
class ChangeAdmin(ServiceAdmin):
    form = EditsOnly
    fields = ["task", "title", "change_class", "external_ref", "notes"]
    raw_id_fields = ["task"]
    list_display = ["title", "change_class", "status", "human_intervened", "harness", "cost", "accepted_at"]
    list_filter = ["status", "change_class", "human_intervened"]
    search_fields = ["title", "external_ref", "notes"]
    actions = [
        *(
            bulk_action(each, each.label, partial(services.move_change, status=each))
            for each in list(models.Change.Status)[1:]
        ),
        bulk_action("remove", _("Remove"), services.remove_change),
        download,
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["task"] if obj else []

    def save_model(self, request: HttpRequest, obj: models.Change, form: Any, change: bool) -> None:
        fields = changed_fields(form)
        obj.pk = (services.update_change(obj, **fields) if change else services.create_change(**fields)).pk


@admin.register(models.Baseline)
class BaselineAdmin(ServiceAdmin):
    fields = ["metric", "value", "note"]
    list_display = ["metric", "value", "captured_at"]
    list_filter = ["metric"]
    search_fields = ["note"]
    actions = [bulk_action("remove", _("Remove"), lambda row: metrics.remove_baseline(row.metric)), download]

    def save_model(self, request: HttpRequest, obj: models.Baseline, form: Any, change: bool) -> None:
        metrics.set_baseline(obj.metric, obj.value, note=obj.note)


@admin.register(models.LineComment)
class LineCommentAdmin(RecordAdmin):
    list_display = ["__str__", "text", "created_at"]
    list_filter = [("run", admin.EmptyFieldListFilter)]
    search_fields = ["path", "text"]
    actions = [bulk_action("remove", _("Remove"), remove_comment), download]


@admin.register(models.PullRequest)
class PullRequestAdmin(RecordAdmin):
    list_display = ["__str__", "title", "author", "state", "request_source", "checked_at", "error"]
    list_filter = ["state", "request_source"]
    search_fields = ["key", "title", "author"]
    actions = [bulk_action("ask", _("Ask GitHub again"), lambda pull: want([(pull.repository, pull.number)])), download]


for model, shown, narrowing in (
    (models.Scan, ["error", "last_run_at", "found", "kept"], "origin"),
    (models.Undecided, ["name", "count"], "count"),
    (models.Leg, ["branch", "method", "result", "is_landed"], "is_landed"),
    (models.Step, ["label", "tree", "is_stale"], "is_stale"),
    (models.Acceptance, ["path", "task_id", "created_at"], "created_at"),
    (models.Intervention, ["note", "kind", "created_at"], "kind"),
    (models.ViewedFile, ["path", "version"], "worktree__repository"),
    (models.Look, ["tree", "updated_at"], "updated_at"),
    (models.UnlandedWork, ["paths", "error", "created_at"], "is_reverted"),
    (models.Forwarded, ["key", "task_id"], "item__kind"),
):
    admin.site.register(model, RecordAdmin, list_display=shown, list_filter=[narrowing], search_fields=shown[:1])
