"""Asks the features above for what only they know of some tasks."""

from collections.abc import Collection
from typing import TypeVar, cast

from django.dispatch import Signal

from tasks.models import Task

T = TypeVar("T")


def facts_by_task(signal: Signal, task_ids: Collection[int]) -> dict[int, T]:
    """Send a signal whose receivers answer with a dict by task id, and merge their answers."""
    answers = signal.send(Task, task_ids=list(task_ids))
    return {pk: fact for _receiver, answer in answers for pk, fact in cast("dict[int, T]", answer).items()}
