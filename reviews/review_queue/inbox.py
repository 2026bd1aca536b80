"""The inbox's entries for review requests, finished reviews, and feedback to decide on."""

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from agents.runs.models import Run
from agents.workflows.models import Enrollment
from reviews.review_queue import cards
from reviews.review_queue.models import PullRequest, Undecided
from reviews.review_queue.scan import INBOX_KIND, Policy
from tasks.inbox import Action, Entry, Kind
from tasks.models.task import is_in_flight
from tasks.stages import Stage


def _request(pull: PullRequest) -> Entry:
    url, ids = (
        reverse("pull_request", args=[pull.number], query={"repository": pull.repository}),
        {"repository": pull.repository, "number": pull.number},
    )
    reason = _("%(author)s asks for your review of %(name)s.") % {"author": pull.author, "name": pull}
    return Entry(None, reason, [Action(f"open:{pull}", "open_review", _("Review it"), url, None, ids)], url, pull.title)


def _undecided(feedback: Undecided) -> Entry:
    url = reverse("feedback", query={"pr": feedback.name})
    reason = ngettext(
        "%(count)s comment awaits your decision.", "%(count)s comments await your decision.", feedback.count
    )
    decide = Action(f"open:{feedback}", "open_feedback", _("Decide"), url, None, {"pr": feedback.name})
    return Entry(None, reason % {"count": feedback.count}, [decide], url, feedback.name)


def _finished_reviews() -> QuerySet[Enrollment]:
    """Return the finished reviews of open pull requests, whose task has had no later workflow or prompt."""
    done = Enrollment.objects.filter(name="review-pr", status=Enrollment.Status.DONE, item__isnull=False)
    later = Enrollment.objects.filter(task=OuterRef("task"), pk__gt=OuterRef("pk"))
    prompted = Run.objects.filter(task=OuterRef("task"), created_at__gt=OuterRef("ended_at"))
    waiting = done.filter(is_in_flight("task"), ~Exists(later), ~Exists(prompted), item__state="OPEN")
    heavy = ("frozen", "task__description", "item__content", "item__messages", "item__sync")
    return waiting.select_related("task", "item").defer(*heavy)


def _finished_review(enrollment: Enrollment) -> Entry:
    url = f"{enrollment.task.get_absolute_url()}?view=pr"
    read = Action(f"read:{enrollment.pk}", "read_review", _("Read the review"), url, None)
    name = enrollment.item.external_id if enrollment.item else ""
    return Entry(enrollment.task, _("An agent has reviewed %(name)s.") % {"name": name}, [read], url)


Kind(
    "review_ready",
    gettext_lazy("Reviews to read"),
    39,
    _finished_reviews,
    _finished_review,
    "task",
    Stage.READY_TO_REVIEW,
)
Kind(
    INBOX_KIND,
    gettext_lazy("Review requests"),
    40,
    lambda: Policy.current().listed().filter(request_source=PullRequest.Request.REQUESTED).defer("sync"),
    _request,
    varies_with=Policy.current,
)
Kind(
    "undecided_feedback",
    gettext_lazy("Feedback on your pull requests"),
    41,
    Undecided.objects.all,
    _undecided,
    refresh=cards.mirror,
)
