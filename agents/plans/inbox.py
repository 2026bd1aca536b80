from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.plans.models import Plan
from tasks.inbox import Action, Entry, Kind


def _undecided_plans() -> QuerySet[Plan]:
    return Plan.objects.filter(
        Q(run=None) | Q(run__ended_at__isnull=False), accepted_at=None, discarded_at=None
    ).select_related("run")


def _proposal(plan: Plan) -> Entry:
    reason = plan.error.partition("\n")[0] or ngettext(
        "It proposes %(count)s task.", "It proposes %(count)s tasks.", len(plan.steps)
    ) % {"count": len(plan.steps)}
    review = Action(
        f"plan:{plan.pk}", "review_plan", _("Review the plan"), plan.get_absolute_url(), None, {"plan_id": plan.pk}
    )
    return Entry(None, reason, [review], plan.get_absolute_url(), title=str(plan))


Kind("plan", gettext_lazy("Plans"), 22, _undecided_plans, _proposal)
