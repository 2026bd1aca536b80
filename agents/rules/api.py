from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from ninja import ModelSchema, Query, Router, Status

from agents.rules import services
from agents.rules.matching import Decision
from agents.rules.models import PermissionRule
from tasks.api.gates import GateOut
from tasks.lib.errors import find
from tasks.lib.web.api import Body, Paging
from tasks.lib.web.model_schemas import as_stored
from tasks.models import Gate, Repository

router = Router(tags=["rules"])


@as_stored
class PermissionRuleOut(ModelSchema):
    class Meta:
        model = PermissionRule
        fields = ["id", "repository", "decision", "command", "created_at"]


class PermissionRuleIn(Body):
    command: str = ""
    decision: str = Decision.ALLOW
    repository_id: int | None = None


@router.get("/rules", response=list[PermissionRuleOut])
def list_permission_rules(
    request: HttpRequest, response: HttpResponse, paging: Query[Paging], repository_id: int | None = None
) -> list[PermissionRule]:
    """The permission rules. With `repository_id`, those that hold in that repository."""
    rules = PermissionRule.objects.all()
    if repository_id is not None:
        rules = rules.filter(Q(repository=None) | Q(repository=find(Repository, repository_id)))
    return paging.of(rules, request, response)


@router.post("/rules", response={201: PermissionRuleOut})
def add_permission_rule(request: HttpRequest, body: PermissionRuleIn) -> Status[PermissionRule]:
    """Adds a rule to `allow`, `ask` about or `deny` the commands that start with `command`."""
    return Status(201, services.save_rule(PermissionRule(), **body.given()))


@router.patch("/rules/{rule_id}", response=PermissionRuleOut)
def update_permission_rule(request: HttpRequest, rule_id: int, body: PermissionRuleIn) -> PermissionRule:
    return services.save_rule(find(PermissionRule, rule_id), **body.given())


@router.delete("/rules/{rule_id}", response={204: None})
def remove_permission_rule(request: HttpRequest, rule_id: int) -> Status[None]:
    services.remove_rule(find(PermissionRule, rule_id))
    return Status(204, None)


@router.post("/rules/{rule_id}/restore", response=PermissionRuleOut)
def restore_permission_rule(request: HttpRequest, rule_id: int) -> PermissionRule:
    return services.remove_rule(find(PermissionRule.with_removed.all(), rule_id), undo=True)


@router.post("/gates/{gate_id}/always", response=GateOut, tags=["gates"])
def allow_always(request: HttpRequest, gate_id: int) -> Gate:
    """Approves the gate, and adds the rules in its `detail.rules` to its repository."""
    return services.allow_always(find(Gate, gate_id))
