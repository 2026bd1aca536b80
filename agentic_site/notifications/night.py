"""Sends the one notification that sums up the autopilot's work."""

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from agentic_site.notifications.detector import notice
from agentic_site.notifications.services import notify
from agents.autopilot.models import Autopilot
from agents.autopilot.report import report_of
from agents.autopilot.summary import is_at_rest, summary_of
from tasks.lib.language import in_chosen_language
from tasks.services.timeline import record


def sum_up() -> None:
    """Send the summary if the autopilot owes one and has come to rest."""
    owing = Autopilot.objects.filter(owes_summary=True)
    if not (autopilot := owing.first()) or not is_at_rest(autopilot):
        return
    notice()  # Else what the summary tells could still be told singly after it.
    with in_chosen_language():
        report = report_of(autopilot)
        title = _("The autopilot has stopped") if autopilot.stopped_itself else _("The autopilot has done what it can")
        with transaction.atomic():
            if owing.filter(pk=autopilot.pk).update(owes_summary=False):
                summary = summary_of(report)
                notify("autopilot_summary", title, summary, "/morning" if report.approvals else reverse("autopilot"))
                record("autopilot_summed_up", f"{title}. {summary}", autopilot_id=autopilot.pk)
