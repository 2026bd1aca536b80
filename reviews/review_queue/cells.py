"""Prepares the rows of the review queue for their templates."""

from typing import Any
from urllib.parse import urlencode

from django.db.models import Max
from django.urls import reverse
from django.utils.translation import gettext as _

from reviews.review_queue import rows
from reviews.review_queue.models import PullRequest
from reviews.review_queue.readiness import tone_of
from reviews.store import index
from reviews.store.reports import STEPS
from tasks.templatetags.ui import icon


def stamp(store: index.Index) -> str:
    """Return a value that changes with the queue, which an open page polls. Take it before reading the rows."""
    answered = PullRequest.objects.aggregate(at=Max("checked_at"))["at"]
    return f"{store.version}-{answered and answered.timestamp()}"


def drawn(shown: list[rows.Row]) -> dict[str, Any]:
    rows.add_last_comments(shown)
    failed = [row for row in shown if row.github_error]
    icons = {"spinner": icon("loader-circle", "spin accent", _("Running")), "stale": icon("history", "", _("Stale"))}
    return {
        "pulls": list(map(_drawn, shown)),
        "trouble": failed and {"count": len(failed), "cause": f"{failed[0].name}: {failed[0].github_error}"},
        # What every cell shares is made once a page.
        "words": icons
        | {"risk": _("risk"), "confidence": _("confidence"), "unreadable": _("unreadable"), "info": _("info")},
    }


def _drawn(row: rows.Row) -> dict[str, object]:
    path, place, running = reverse("pull_request", args=[row.number]), {"repository": row.repository}, row.in_progress
    cells = [
        {"label": label, "report": (report := row.stored.steps.get(step)), "running": running.get(step)}
        | (
            {
                "tone": tone_of(step, report.verdict),
                "url": f"{path}/report?{urlencode(place | {'name': report.report})}",
            }
            if report
            else {}
        )
        for step, label in STEPS.items()
    ]
    # It may be a draft, or have moved on, so it is not shown as green before GitHub has had its say.
    light = "pending" if row.readiness == "green" and row.is_awaited else row.readiness
    return {"row": row, "facts": row.facts, "cells": cells, "light": light, "path": path, "query": urlencode(place)}
