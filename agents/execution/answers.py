"""Hands a read-only run's answer to the feature that asked for it."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.context.answers import keep_findings, keep_name, keep_summary, last_object, title_and_body
from agents.plans.services import keep_answer
from agents.runs.models import Run, RunEvent
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.services.timeline import record


def store_answer(run: Run) -> str:
    """Store the run's answer. If it cannot be used, change nothing and return why."""
    keep, event, outcome = {
        Run.Kind.REFRESH_CONTEXT: (keep_summary, "context_refresh_failed", _("The summary was left as it was.")),
        Run.Kind.SUMMARIZE_SLACK: (keep_name, "summary_failed", _("The task was left as it was.")),
        Run.Kind.RESEARCH: (keep_findings, "research_failed", _("The report keeps its quoted passages.")),
        Run.Kind.PLAN: (keep_plan, "plan_failed", _("No plan came of it.")),
        Run.Kind.PULL_REQUEST: (check_draft, "draft_failed", _("The pull request was not drafted.")),
    }[Run.Kind(run.kind)]
    with provenance.acting(provenance.Provenance(actor=provenance.Actor.AGENT)):
        try:
            with transaction.atomic():
                keep(run, run.said(RunEvent.Type.MESSAGE).strip() or run.said(RunEvent.Type.THOUGHT))
        except Refused as problem:
            record(event, f"{outcome} {problem}", run.task_id, run_id=run.pk)
            return f"{outcome} {problem}"
    return ""


def keep_plan(run: Run, reply: str) -> None:
    keep_answer(run, last_object(reply, "tasks"))


def check_draft(run: Run, reply: str) -> None:
    """Refuse a draft that cannot be read. A good one stays in the transcript, where the preview finds it."""
    title_and_body(reply)
