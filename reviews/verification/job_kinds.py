from django.db.models import Q, QuerySet

from agents.job_queue.kinds import register
from reviews.verification.models import Verification
from reviews.verification.steps import SteppedKind
from tasks.models import Gate


@register
class VerificationKind(SteppedKind[Verification]):
    model = Verification

    def startable(self) -> QuerySet[Verification]:
        return Verification.objects.queued().filter(Q(gate=None) | Q(gate__state=Gate.State.APPROVED))

    def execute(self, job_id: int, attempt: int) -> None:
        from reviews.verification import jobs  # noqa: PLC0415 - only a worker loads it

        jobs.execute(job_id, attempt)
