from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status

from items.services.items import find_item
from reviews.changes import metrics, recorder, services
from reviews.changes.models import Baseline, Change, Intervention
from reviews.changes.reverts import notice_reverts
from reviews.changes.schemas import ChangeDetailOut, ChangeOut
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging, agents_too
from tasks.models import Task

router = Router(tags=["changes and metrics"])


class ChangeFields(Body):
    title: str = ""
    change_class: str = ""
    repository_id: int | None = None
    worktree_id: int | None = None
    external_ref: str = ""
    notes: str = ""


class ChangeIn(ChangeFields):
    task_id: int
    status: str = "proposed"
    human_intervened: bool = False
    opened_at: datetime | None = None
    accepted_at: datetime | None = None


class ChangeMergeIn(Body):
    task_id: int
    item_id: int


class StatusIn(Body):
    status: str


class InterventionIn(Body):
    kind: str = "other"
    note: str = ""


class Windows(Schema):
    window_days: int = Field(30, ge=1, le=3650)
    observation_days: int = Field(14, ge=0, le=3650)


class MetricsQuery(Windows):
    tolerance: float = Field(0.02, ge=0, le=1)
    task_id: int | None = Field(None, lt=2**63)
    change_class: str = ""


class BaselineIn(Windows, Body):
    value: float
    note: str = ""


class BaselineOut(Windows):
    metric: str
    value: float
    note: str
    captured_at: datetime


@router.get("/changes", response=list[ChangeOut], auth=agents_too)
def list_changes(
    request: HttpRequest,
    response: HttpResponse,
    paging: Query[Paging],
    task_id: int | None = None,
    status: str = "",
    change_class: str = "",
) -> list[Change]:
    notice_reverts(find(Task, task_id) if task_id else None)
    return paging.of(metrics.narrowed(task_id, status, change_class), request, response)


@router.post("/changes", response={201: ChangeDetailOut}, auth=agents_too)
def create_change(request: HttpRequest, body: ChangeIn) -> Status[Change]:
    """Records a change. An agent can only propose one. Landings and one's own merged pull requests record theirs."""
    fields = body.given()
    return Status(201, services.create_change(find(Task, fields.pop("task_id")), **fields))


@router.post("/changes/from-pull-request", response={201: ChangeDetailOut})
def record_merge(request: HttpRequest, body: ChangeMergeIn) -> Status[Change]:
    return Status(201, recorder.record_merge(find(Task, body.task_id), find_item(body.item_id)))


@router.get("/changes/{change_id}", response=ChangeDetailOut, auth=agents_too)
def get_change(request: HttpRequest, change_id: int) -> Change:
    notice_reverts(find(Change, change_id).task)
    return find(Change, change_id)


@router.patch("/changes/{change_id}", response=ChangeDetailOut)
def update_change(request: HttpRequest, change_id: int, body: ChangeFields) -> Change:
    return services.update_change(find(Change, change_id), **body.given())


@router.delete("/changes/{change_id}", response={204: None})
def remove_change(request: HttpRequest, change_id: int) -> Status[None]:
    services.remove_change(find(Change, change_id))
    return Status(204, None)


@router.post("/changes/{change_id}/status", response=ChangeDetailOut)
def move_change(request: HttpRequest, change_id: int, body: StatusIn) -> Change:
    """Records a change's new status, and touches no branch. To undo a landing, use `/landings/{id}/revert`."""
    return services.move_change(find(Change, change_id), body.status)


@router.post("/changes/{change_id}/interventions", response={201: ChangeDetailOut})
def intervene(request: HttpRequest, change_id: int, body: InterventionIn | None = None) -> Status[Change]:
    return Status(201, services.intervene(find(Change, change_id), **(body.given() if body else {})))


@router.delete("/interventions/{intervention_id}", response=ChangeDetailOut)
def remove_intervention(request: HttpRequest, intervention_id: int) -> Change:
    """Takes a wrong intervention out of its change and the metrics, and gives that change."""
    return services.remove_intervention(find(Intervention, intervention_id))


@router.post("/interventions/{intervention_id}/restore", response=ChangeDetailOut)
def restore_intervention(request: HttpRequest, intervention_id: int) -> Change:
    return services.remove_intervention(find(Intervention.with_removed.all(), intervention_id), undo=True)


@router.get("/metrics", auth=agents_too)
def get_metrics(request: HttpRequest, query: Query[MetricsQuery]) -> dict[str, object]:
    """Gives the autonomy rate and the yield. `series` has them over time, and `agents` for each harness and model."""
    notice_reverts()
    changes = metrics.narrowed(query.task_id, change_class=query.change_class)
    return metrics.Metrics(changes, query.window_days, query.observation_days, query.tolerance).as_dict()


@router.get("/metrics/baselines", response=list[BaselineOut])
def list_baselines(request: HttpRequest) -> QuerySet[Baseline]:
    return Baseline.objects.all()


@router.get("/metrics/baselines/{metric}", response=BaselineOut)
def get_baseline(request: HttpRequest, metric: str) -> Baseline:
    return find(Baseline, metric)


@router.put("/metrics/baselines/{metric}", response=BaselineOut)
def set_baseline(request: HttpRequest, metric: str, body: BaselineIn) -> Baseline:
    return metrics.set_baseline(metric, **body.model_dump())


@router.delete("/metrics/baselines/{metric}", response={204: None})
def remove_baseline(request: HttpRequest, metric: str) -> Status[None]:
    metrics.remove_baseline(metric)
    return Status(204, None)
