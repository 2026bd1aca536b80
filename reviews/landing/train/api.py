from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router

from reviews.landing.train.models import Trial
from reviews.verification.schemas import ProcedureOut, StepOut
from tasks.lib.errors import find
from tasks.lib.web.api import Paging
from tasks.models import Task

router = Router(tags=["verification and landing"])


class TrialOut(ProcedureOut):
    worktree_id: int
    # The base's commit, the tasks whose work was put on top of it first, and the git tree that was checked.
    tip: str
    ahead_task_ids: list[int] = Field(alias="ahead")
    tree: str


class TrialDetailOut(TrialOut):
    steps: list[StepOut] = Field(alias="latest_steps")


@router.get("/trials", response=list[TrialOut])
def list_trials(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], task_id: int | None = None
) -> list[Trial]:
    """Lists the checks that ran before a landing's turn, newest first."""
    return paging.of((find(Task, task_id).trials if task_id else Trial.objects).all(), request, response)


@router.get("/trials/{trial_id}", response=TrialDetailOut)
def get_trial(request: HttpRequest, trial_id: int) -> Trial:
    return find(Trial.objects.prefetch_related("steps__process"), trial_id)
