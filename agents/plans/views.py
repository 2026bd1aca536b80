from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents.autopilot.models import Autopilot
from agents.autopilot.selection import matching, why_not_for
from agents.panels import harness_choices
from agents.plans import services
from agents.plans.denylist import denial_of
from agents.plans.forms import PlanForm
from agents.plans.models import Plan
from agents.plans.runner import run_plan
from agents.workflows.library import catalog_of
from agents.workflows.models import is_enrolled
from items.models import Item
from items.models.item import Source
from tasks.lib.errors import Outdated, Refused, find
from tasks.lib.web.pagination import page_of
from tasks.lib.web.responses import dialog, done
from tasks.models import Repository

NO_AGENT = "-"


def index(request: HttpRequest) -> HttpResponse:
    return render(
        request,
        "agents/plans/plans.html",
        {"page": page_of(request, Plan.objects.select_related("run", "repository"), 50)},
    )


def create(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        items = (
            Item.objects.defer("content", "messages")
            .filter(source__in=[Source.RESEARCH, Source.DOCS])
            .order_by("-pk")[:5]
        )
        context = {"repositories": Repository.objects.all(), "items": items, **harness_choices()}
        return dialog(request, "agents/plans/new_plan.html", context)
    fields = PlanForm(request.POST).given()
    plan = services.propose(**fields, no_agent=fields.get("harness_id") == NO_AGENT)
    return done(request, go_to=plan.get_absolute_url())


def detail(request: HttpRequest, plan_id: int) -> HttpResponse:
    plan = find(Plan.objects.select_related("run", "repository"), plan_id)
    tasks = {task.pk: task for task in plan.tasks.all()}
    steps = [
        step
        | {"task": tasks.get(step.get("task_id")), "denial": next(filter(None, map(denial_of, step["commands"])), "")}
        for step in plan.steps
    ]
    context = {
        "plan": plan,
        "steps": steps,
        "plan_run": plan.plan_runs.first(),
        **(_autopilot_for(plan) if plan.accepted_at else {}),
    }
    context["workflows"] = catalog_of(plan.repository_id).workflows if plan.status == "proposed" else []
    return render(request, "agents/plans/plan.html", context)


def _autopilot_for(plan: Plan) -> dict[str, object]:
    """Say whether the autopilot will take the plan's tasks that have yet to start, and why it could not."""
    to_start = plan.tasks.filter(~is_enrolled("pk"), resolution="", started_at=None)
    if not to_start.exists():
        return {"has_nothing_to_start": True}
    if not (autopilot := Autopilot.objects.on().first()):
        return {}
    try:
        is_taken = not to_start.exclude(pk__in=matching(autopilot)).exists()
    except Refused:  # Its filter names something that is gone, so it is about to stop.
        is_taken = False
    return {"autopilot": autopilot, "is_taken": is_taken, "obstacle": why_not_for(autopilot, plan)}


def edit_step(request: HttpRequest, plan_id: int, place: int) -> HttpResponse:
    """Edit or remove the plan's task at `place`. One past the last is a new task."""
    plan = find(Plan, plan_id)
    step = plan.steps[place] if place < len(plan.steps) else None
    if request.method != "POST":
        others = [each for each in plan.steps if each is not step]
        return dialog(request, "agents/plans/plan_step.html", {"plan": plan, "step": step, "others": others})
    if request.POST.get("key", "") != (step["key"] if step else ""):
        raise Outdated(_("The plan has changed since you opened it; open that task again."))
    if "remove" in request.POST and step:
        services.take_out(plan, step)
        undo = reverse("plan_put_back", args=[plan.pk], query={"key": step["key"]})
        return done(request, _("Took the task out of the plan."), undo=undo)
    steps = list(plan.steps)
    taken = {each["key"] for each in steps}
    key = step["key"] if step else next(str(each) for each in range(1, len(steps) + 2) if str(each) not in taken)
    services.edit_plan(plan, [*steps[:place], _typed_step(request.POST) | {"key": key}, *steps[place + 1 :]])
    return done(request)


@require_POST
def put_back(request: HttpRequest, plan_id: int) -> HttpResponse:
    services.put_back(find(Plan, plan_id), request.GET.get("key", ""))
    return done(request)


@require_POST
def accept(request: HttpRequest, plan_id: int) -> HttpResponse:
    services.accept_plan(find(Plan, plan_id), request.POST.get("workflow", ""))
    return done(request, _("Its tasks are created."))


@require_POST
def discard(request: HttpRequest, plan_id: int) -> HttpResponse:
    services.discard_plan(find(Plan, plan_id), undo=(is_undo := "undo" in request.GET))
    return done(request) if is_undo else done(request, _("Discarded the plan."), undo=f"{request.path}?undo")


@require_POST
def ask_again(request: HttpRequest, plan_id: int) -> HttpResponse:
    services.ask_agent(find(Plan, plan_id))
    return done(request)


@require_POST
def run(request: HttpRequest, plan_id: int) -> HttpResponse:
    run_plan(find(Plan, plan_id), allow_run="allow_run" in request.POST)
    return done(request)


@require_POST
def pick(request: HttpRequest, plan_id: int, task_id: int) -> HttpResponse:
    services.pick(find(Plan, plan_id), task_id)
    return done(
        request, _("The other prototypes are cancelled."), go_to=reverse("task", args=[task_id], query={"tab": "diff"})
    )


def _typed_step(typed: QueryDict) -> dict[str, object]:
    """Read a task from the form. Each command has a field of its own, since it may have several lines."""
    texts = {name: typed.get(name, "") for name in ("title", "description")}
    return texts | {
        "criteria": typed.get("criteria", "").splitlines(),
        "commands": typed.getlist("command"),
        "after": typed.getlist("after"),
    }
