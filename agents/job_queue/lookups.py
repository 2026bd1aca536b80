"""Lets the features below `runs` ask whether an agent is at work, without importing that feature."""

from typing import TYPE_CHECKING

from django.apps import apps

if TYPE_CHECKING:
    from agents.runs.models import RunQuerySet


def all_runs() -> "RunQuerySet":
    return apps.get_model("agents", "Run").objects.all()
