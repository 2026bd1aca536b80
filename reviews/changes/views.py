from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.services.items import find_item
from reviews.changes import metrics, recorder, services
from reviews.changes.forms import BaselineForm, ChangeForm, InterventionForm
from reviews.changes.models import Change, Intervention
from reviews.changes.reverts import notice_reverts
from tasks.lib.errors import find
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Task

WINDOWS = (7, 30, 90, 365)
CHART_HEIGHT = 100


def create(request: HttpRequest, task_id: int) -> HttpResponse:
    task = find(Task, task_id)
    if request.method != "POST":
        return dialog(
            request,
            "reviews/changes/change.html",
            {"change": Change(title=task.title), "classes": Change.Class.choices},
        )
    services.create_change(task, **cleaned(ChangeForm(request.POST)))
    return done(request, go_to=task.get_absolute_url())


@require_POST
def record_merge(request: HttpRequest, task_id: int, item_id: int) -> HttpResponse:
    recorder.record_merge(find(Task, task_id), find_item(item_id))
    return done(request, _("Recorded the change."))


def edit(request: HttpRequest, change_id: int) -> HttpResponse:
    change = find(Change, change_id)
    if request.method != "POST":
        return dialog(request, "reviews/changes/change.html", {"change": change, "classes": Change.Class.choices})
    services.update_change(change, **ChangeForm(request.POST).given())
    return done(request)


@require_POST
def move(request: HttpRequest, change_id: int) -> HttpResponse:
    services.move_change(find(Change, change_id), request.POST.get("status", ""))
    return done(request)


def intervene(request: HttpRequest, change_id: int) -> HttpResponse:
    if request.method != "POST":
        return dialog(request, "reviews/changes/intervene.html", {"kinds": Intervention.Kind.choices})
    services.intervene(find(Change, change_id), **cleaned(InterventionForm(request.POST)))
    return done(request)


@require_POST
def remove(request: HttpRequest, change_id: int) -> HttpResponse:
    services.remove_change(find(Change.with_removed.all(), change_id), undo="undo" in request.GET)
    return (
        done(request) if "undo" in request.GET else done(request, _("Removed the change."), undo=f"{request.path}?undo")
    )


@require_POST
def remove_intervention(request: HttpRequest, intervention_id: int) -> HttpResponse:
    undo = "undo" in request.GET
    services.remove_intervention(find(Intervention.with_removed.all(), intervention_id), undo)
    return done(request) if undo else done(request, _("Removed the intervention."), undo=f"{request.path}?undo")


def metrics_page(request: HttpRequest) -> HttpResponse:
    notice_reverts()
    changes = metrics.narrowed(change_class=request.GET.get("class", ""))
    window, observation = min(number_in(request, "days", 30) or 1, 3650), min(number_in(request, "observe", 14), 3650)
    figures = metrics.Metrics(changes, window, observation)
    series = figures.series()
    context = {
        "window_days": window,
        "observation_days": observation,
        "metrics": [_chart(each, series) for each in figures.against_baselines()],
        "counts": figures.counts(),
        "agents": figures.by_agent(),
        "page": page_of(request, changes.select_related("task").defer("task__description"), 20),
    }
    return render(
        request, "reviews/changes/metrics.html", context | {"windows": WINDOWS, "classes": Change.Class.choices}
    )


@require_POST
def baseline(request: HttpRequest, metric: str) -> HttpResponse:
    if (percent := cleaned(BaselineForm(request.POST))["percent"]) is None:
        metrics.remove_baseline(metric)
    else:
        metrics.set_baseline(metric, percent / 100)
    return done(request)


def _chart(figure: metrics.Comparison, series: list[metrics.Period]) -> dict[str, object]:
    bars = []
    for place, period in enumerate(series):
        rate = period[figure["metric"]]
        height = max(round(CHART_HEIGHT * (rate["value"] or 0)), 2)
        bars.append(
            {**rate, "start": period["start"], "x": 40 * place + 6, "y": CHART_HEIGHT - height, "height": height}
        )
    baseline_y = None if figure["baseline"] is None else round(CHART_HEIGHT * (1 - figure["baseline"]))
    return {**figure, "bars": bars, "baseline_y": baseline_y}
