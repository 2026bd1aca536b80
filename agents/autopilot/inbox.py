from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.autopilot.models import Autopilot
from tasks.inbox import Action, Entry, Kind


def _stopped_autopilots() -> QuerySet[Autopilot]:
    return Autopilot.objects.filter(~Exists(Autopilot.objects.filter(pk__gt=OuterRef("pk"))), stopped_itself=True)


def _stop(autopilot: Autopilot) -> Entry:
    read = Action(f"autopilot:{autopilot.pk}", "read_report", _("See its report"), url := reverse("autopilot"), None)
    return Entry(None, autopilot.stopped_because, [read], url, title=_("The autopilot has stopped"))


Kind("autopilot_stopped", gettext_lazy("Autopilot"), 23, _stopped_autopilots, _stop)
