from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.job_queue.kinds import register
from reviews.landing.models import Landing, LandingPart
from reviews.verification.steps import SteppedKind


@register
class LandingKind(SteppedKind[Landing]):
    model = Landing

    def startable(self) -> QuerySet[Landing]:
        """Offer one landing at a time in each repository, in the order of asking. Pull requests need not wait."""
        in_line = Landing.objects.in_line()
        same_repository = LandingPart.objects.filter(landing=OuterRef(OuterRef("pk"))).values("worktree__repository")
        ahead = in_line.filter(pk__lt=OuterRef("pk"), parts__worktree__repository__in=same_repository)
        return Landing.objects.queued().filter(~Exists(ahead) | Q(kind=Landing.Kind.PULL_REQUEST))

    def execute(self, job_id: int, attempt: int) -> None:
        from reviews.landing import jobs  # noqa: PLC0415 - only a worker loads it

        jobs.execute(job_id, attempt)
