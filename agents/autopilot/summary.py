"""Sums up a night's work in a few sentences, and tells when the autopilot has come to rest."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.autopilot.models import Autopilot
from agents.autopilot.report import Report
from agents.autopilot.selection import at_work, has_more_to_take, is_moving
from agents.processes.models import Process
from agents.workflows.models import Enrollment
from tasks.lib.errors import Refused
from tasks.models import Event, Gate
from tasks.templatetags.ui import dollars

# A pause between two pieces of work is not the end of the night.
QUIET = timedelta(seconds=20)


def is_at_rest(autopilot: Autopilot) -> bool:
    """Return whether nothing more will happen without a person, and nothing has for a while."""
    tasks = Enrollment.objects.exclude(autopilot=None).filter(task__resolution="").values("task")
    commands = Process.objects.active().finite().exclude(gates__state=Gate.State.OPEN)
    lately = Event.objects.filter(pk__in=Event.objects.filter(task__in=tasks).order_by("-pk").values("pk")[:1])
    if at_work().filter(is_moving()).exists() or commands.filter(task__in=tasks).exists():
        return False
    if lately.filter(created_at__gt=timezone.now() - QUIET).exists():
        return False
    try:
        return bool(autopilot.stopped_at) or not has_more_to_take(autopilot)
    except Refused:  # Its filter names something that is gone, so it takes nothing more.
        return True


def summary_of(report: Report) -> str:
    """Say what became of the tasks, what they cost, and why the autopilot stopped if it did so by itself."""
    approvals, needs = report.approvals, len(report.waiting) - report.approvals
    counts = [
        (approvals, ngettext("%(count)s waits for your approval", "%(count)s wait for your approval", approvals)),
        (needs, ngettext("%(count)s needs your help", "%(count)s need your help", needs)),
        (len(report.landed), _("%(count)s landed")),
        (len(report.pull_requests), _("%(count)s with an open pull request")),
        (len(report.unchanged), _("%(count)s done with no change")),
        (len(report.working), _("%(count)s still under way")),
        (len(report.ended), _("%(count)s ended without landing")),
        (len(report.ready), _("%(count)s yet to start")),
        (len(report.blocked), _("%(count)s blocked")),
    ]
    fates = ", ".join(words % {"count": count} for count, words in counts if count)
    sentences = [f"{fates}." if fates else ""]
    if cost := report.usage.cost:
        if report.usage.runs_without_cost:
            words = _("It cost at least %(cost)s.")
        else:
            words = _("It cost about %(cost)s.") if report.usage.runs_with_estimate else _("It cost %(cost)s.")
        sentences.append(words % {"cost": dollars(cost)})
    if report.autopilot.stopped_itself:
        sentences.append(report.autopilot.stopped_because)
    return " ".join(filter(None, sentences))
