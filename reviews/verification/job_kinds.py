from django.db.models import Exists, OuterRef, Q, QuerySet

from agents.job_queue.kinds import register
from agents.runs.live.models import LiveAgent
from reviews.verification.models import Verification
from reviews.verification.steps import SteppedKind
from tasks.models import Gate


@register
class VerificationKind(SteppedKind[Verification]):
    model = Verification

    def startable(self) -> QuerySet[Verification]:
        allowed = Verification.objects.queued().filter(Q(gate=None) | Q(gate__state=Gate.State.APPROVED))
        waiting = LiveAgent.objects.idle().filter(is_waiting=True, session__task=OuterRef("task"))
        return allowed.filter(~Exists(waiting))

    def execute(self, job_id: int, attempt: int) -> None:
        from reviews.verification import jobs  # noqa: PLC0415 - only a worker loads it

        jobs.execute(job_id, attempt)
