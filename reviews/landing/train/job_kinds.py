from agents.job_queue.kinds import register
from reviews.landing.train.models import Trial
from reviews.verification.steps import SteppedKind


@register
class TrialKind(SteppedKind[Trial]):
    model = Trial

    def execute(self, job_id: int, attempt: int) -> None:
        from reviews.landing.train import jobs  # noqa: PLC0415 - only a worker loads it

        jobs.execute(job_id, attempt)

    def describe_end(self, job: Trial) -> str:
        """Record nothing. A trial is a guess, and only what follows from it is news."""
        return ""
