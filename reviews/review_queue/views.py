import json
import zlib
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from items.models import Item
from reviews.options import SDLC_DIR
from reviews.review_queue import cells, filters, handover, rows, scan
from reviews.review_queue.facets import facet
from reviews.review_queue.forms import FindingForm
from reviews.store import findings, index
from reviews.store.reports import STEPS, read_report, without_verdicts
from tasks.lib.web.pagination import number_in, page_of
from tasks.lib.web.responses import cleaned, dialog, done
from tasks.models import Repository, Task
from tasks.models.repository import SCAN_CHOICES
from tasks.services.settings import rows_on

ROWS = 50
MOST_FINDINGS = 300


def index_page(request: HttpRequest) -> HttpResponse:
    stamp = cells.stamp(store := index.current())
    matching = filters.narrowed(every := rows.queue(store), request.GET, "open")
    page = page_of(request, matching, ROWS)
    rows.ask_github(rows.shown_first(page.rows, matching))
    context = {
        "page": page,
        **cells.drawn(page.rows),
        "counts": rows.counts_of(matching),
        "is_empty": not every,
        "steps": STEPS.values(),
        "states": filters.STATE_LABELS,
        "state": request.GET.get("state") or "open",
        "facets": [
            facet(request, "repository", _("Repository"), (row.repository for row in every)),
            facet(request, "author", _("Author"), (row.facts["author"] for row in every)),
        ],
        "problems": store.problems,
        "scan": scan.describe_scan(),
        "root": SDLC_DIR.get(),
    }
    return render(request, "reviews/review_queue/queue.html", context | {"stamp": stamp})


def stamp(request: HttpRequest) -> HttpResponse:
    return HttpResponse(cells.stamp(index.current()), content_type="text/plain")


@require_POST
def refresh(request: HttpRequest) -> HttpResponse:
    """Read the store again and ask GitHub, shown rows first. A hidden, closed one may have been reopened."""
    matching = filters.narrowed(every := rows.queue(index.current(is_forced=True)), request.GET, "open")
    rows.ask_github([*page_of(request, matching, ROWS).rows, *matching, *every], is_forced=True)
    return done(request, _("Read the store again, and asked GitHub."))


def details(shown: list[rows.Row]) -> dict[str, Any]:
    """Return the context of `_pull_request.html`: each row with its findings."""
    rows.ask_github(shown)
    context = cells.drawn(shown)
    for pull, row in zip(context["pulls"], shown, strict=True):
        found = findings.read_findings(row.repository, row.number)
        pull["findings"] = [_with_keys(row, each) for each in found[:MOST_FINDINGS]]
        pull["unlisted"], pull["included"] = (
            len(found[MOST_FINDINGS:]),
            sum(each.is_to_share for each in found),
        )
    return context


def task_panel(task: Task, items: list[Item]) -> dict[str, object]:
    """Return the context of a task's pull request view, and give each of the items its row."""
    stamp = cells.stamp(store := index.current())
    by_id = {item.pk: item for item in items}
    context = details([row for row in rows.queue(store, task.pk) if row.item and row.item["pk"] in by_id])
    for pull in context["pulls"]:
        by_id[pull["row"].item["pk"]].pull = pull  # type: ignore[attr-defined]
    return context | {"stamp": stamp}


def detail(request: HttpRequest, number: int) -> HttpResponse:
    stamp = cells.stamp(index.current())
    context = details([rows.find_row(_repository(request), number)])
    return render(
        request, "reviews/review_queue/pull_request.html", context | {"pull": context["pulls"][0], "stamp": stamp}
    )


def report(request: HttpRequest, number: int) -> HttpResponse:
    found = read_report(_repository(request), number, request.GET.get("name", ""))
    return dialog(
        request,
        "reviews/review_queue/report.html",
        found | {"text": without_verdicts(found["content"]), "number": number},
    )


@require_POST
def decide(request: HttpRequest, number: int) -> HttpResponse:
    step, title, occurrence = cleaned(FindingForm(request.POST))["finding"]
    decision = "include" if request.POST["finding"] in request.POST.getlist("included") else "skip"
    findings.decide(
        _repository(request), number, [{"step": step, "title": title, "occurrence": occurrence, "decision": decision}]
    )
    return done(request)


@require_POST
def share(request: HttpRequest, number: int) -> HttpResponse:
    run = handover.share(_repository(request), number, number_in(request, "task") or None)
    return done(request, _("The agent has the findings."), go_to=_in_pr_view(run.task))


@require_POST
def import_(request: HttpRequest, number: int) -> HttpResponse:
    return done(request, go_to=_in_pr_view(handover.task_for(_repository(request), number)))


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    repository, number = handover.pull_request_in(request.POST.get("pull", ""))
    task = handover.start(repository, number, request.POST.get("workflow", ""), number_in(request, "task") or None)
    return done(request, go_to=_in_pr_view(task))


def scan_settings(request: HttpRequest) -> HttpResponse:
    context = {"rows": rows_on("reviews"), "scan": scan.describe_scan(), "choices": SCAN_CHOICES}
    return render(
        request,
        "reviews/review_queue/scan_settings.html",
        context | {"page": page_of(request, Repository.objects.all(), 100)},
    )


@require_POST
def scan_now(request: HttpRequest) -> HttpResponse:
    scan.scan()
    return done(request, str(scan.describe_scan()["error"] or _("Scanned GitHub.")))


def _with_keys(row: rows.Row, finding: findings.Finding) -> tuple[findings.Finding, str, str]:
    """Pair a finding with its checkbox's value, and an id that stays the same when the list changes."""
    key = json.dumps([finding.step, finding.title, finding.occurrence])
    return finding, key, f"finding-{zlib.crc32(f'{row.key}{key}'.encode())}"


def _repository(request: HttpRequest) -> str:
    return request.GET.get("repository", "")


def _in_pr_view(task: Task | None) -> str:
    return f"{task.get_absolute_url()}?view=pr" if task else ""
