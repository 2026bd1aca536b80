from agents.job_queue.kinds import register
from reviews.preparation.models import Preparation
from reviews.verification.steps import SteppedKind


@register
class PreparationKind(SteppedKind[Preparation]):
    model = Preparation

    def execute(self, job_id: int, attempt: int) -> None:
        from reviews.preparation import jobs  # noqa: PLC0415 - only a worker loads it

        jobs.execute(job_id, attempt)
