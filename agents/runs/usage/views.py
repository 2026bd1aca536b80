from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from agents.runs.forms import BudgetForm
from agents.runs.usage import totals
from agents.runs.usage.budgets import set_budget
from tasks.lib.errors import find
from tasks.lib.web.responses import cleaned, done
from tasks.models import Task

PERIODS = (7, 30, 365)


def period_in(request: HttpRequest) -> int:
    return next((each for each in PERIODS if str(each) == request.GET.get("days")), 30)


def index(request: HttpRequest) -> HttpResponse:
    days = period_in(request)
    runs = totals.runs_of_last(days)
    total, by_task = totals.total(runs), totals.by_task(runs, 20)
    unlisted_runs = total.runs - sum(each.runs for each in by_task)
    report = {"total": total, "by_day": totals.by_day(runs), "by_task": by_task, "unlisted_runs": unlisted_runs}
    return render(request, "agents/runs/usage.html", {"days": days, "periods": PERIODS, **report})


@require_POST
def budget(request: HttpRequest, task_id: int) -> HttpResponse:
    set_budget(find(Task, task_id), **cleaned(BudgetForm(request.POST)))
    return done(request)
