from tasks.models import Task
from tasks.search import index


def suggest_tasks(typed: str, limit: int) -> list[Task]:
    """Return the task with that number, then the best matches. With nothing typed, return the latest open ones."""
    if not typed.strip():
        return list(Task.objects.in_flight().only("title", "status")[:limit])
    number = typed.strip().removeprefix("#")
    named = list(Task.objects.filter(pk=number[:18])) if number.isdecimal() else []
    found = [hit.document.task for hit in index.search(typed, index.TASK.name, limit)]
    return [*named, *(task for task in found if task and task not in named)][:limit]
