"""The same tasks for Agentic and for the trackers that it is compared with.

`python -m tests.bench.dataset TASKS WORKTREES` stores them in the data folder that the environment names.
"""

import random
import sys
import uuid
from dataclasses import dataclass

RARE_WORD = "zebrafish"
TOPICS = (
    "login",
    "cache",
    "export",
    "parser",
    "billing",
    "queue",
    "webhook",
    "search",
    "session",
    "upload",
    "report",
    "theme",
)
DESCRIPTION = "Handle the request, store the result and return it to the caller with a clear message."
CRITERIA = ("Returns 200 for valid input", "Returns 400 otherwise")


@dataclass
class Sample:
    number: int
    blockers: list[int]
    key: uuid.UUID
    title: str
    priority: str
    is_done: bool


def samples(count):
    """30% wait on one or two of the 50 before them, 20% are done, and 1% have the rare word in their title."""
    draw, found = random.Random(1), []
    for number in range(1, count + 1):
        topic = RARE_WORD if number % 100 == 7 else draw.choice(TOPICS)
        waits = number > 2 and draw.random() < 0.3
        blockers = sorted(draw.sample(range(max(number - 50, 1), number), draw.choice((1, 2)))) if waits else []
        key, title = (
            uuid.UUID(int=draw.getrandbits(128), version=4),
            f"Implement {topic} {draw.choice(TOPICS)} number {number}",
        )
        priority = ("high", "medium", "low")[draw.randrange(3)]
        found.append(Sample(number, blockers, key, title, priority, not waits and draw.random() < 0.285))
    return found


def store(count):
    from agentic_site.server.prepare import prepare

    prepare()
    from tasks.models import Check, Dependency, Task
    from tasks.services.status import one_change, settle

    rows = samples(count)
    with one_change():
        Task.objects.bulk_create(
            Task(each.number, each.title, DESCRIPTION, each.priority, resolution="done" if each.is_done else "")
            for each in rows
        )
        Check.objects.bulk_create(Check(task_id=each.number, text=text) for each in rows for text in CRITERIA)
        Dependency.objects.bulk_create(
            Dependency(before_id=pk, after_id=each.number) for each in rows for pk in each.blockers
        )
        settle(*range(1, count + 1))


def store_work(count):
    """Give so many open tasks a worktree and 25 turns. Every third task's last turn has failed."""
    from django.utils import timezone

    from agents.runs.models import Run
    from agents.worktrees.models import Worktree
    from tasks.models import Repository, Task
    from tests.factories import SessionFactory

    repository, now = Repository.objects.create(name="shop", path="/nowhere/shop"), timezone.now()
    tasks = list(Task.objects.filter(status="open")[:count])
    Task.objects.filter(pk__in=[each.pk for each in tasks]).update(started_at=now)
    for port, task in enumerate(tasks, 20_000):
        Worktree.objects.create(task=task, repository=repository, path=f"/nowhere/{port}", branch=f"b{port}", port=port)
        turn = {"task": task, "session": SessionFactory(task=task), "changed_count": 1, "ended_at": now}
        endings = ["succeeded"] * 24 + ["succeeded" if task.pk % 3 else "failed"]
        Run.objects.bulk_create(Run(status=each, is_indexed=True, **turn) for each in endings)


if __name__ == "__main__":
    store(int(sys.argv[1]))
    if worktrees := int(sys.argv[2]):
        store_work(worktrees)
