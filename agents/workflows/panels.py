"""A workflow's parts of the task page."""

from agents.workflows.models import Enrollment, Visit
from agents.workflows.rehearsal import usual_path
from tasks.models import Task


def task_panels(task: Task) -> dict[str, object]:
    if not (enrollment := Enrollment.objects.with_spent_budget().filter(task=task).first()):
        return {}
    definition, visits = enrollment.definition, enrollment.latest_visits()
    latest, live = {each.name: each for each in visits}, [each for each in visits if not each.ended_at]
    # Of a branch only the first step is shown, and the one that it is at.
    firsts = {
        *definition.line_from(definition.start),
        *(name for step in definition.steps.values() for name in step.branches),
    }
    at = [each.name for each in live]
    path = dict.fromkeys([*(name for name in usual_path(definition, definition.start) if name in (*firsts, *at)), *at])
    # What lies ahead is to be done again, even if an earlier round went through it.
    here = min((list(path).index(each.name) for each in (live or visits[-1:]) if each.name in path), default=len(path))
    fork = next((each for each in live if each.step.branches), None)

    def shown(place: int, name: str) -> Visit | None:
        visit = latest.get(name)
        is_past = place <= here or enrollment.status == "done" or (fork and visit and visit.pk > fork.pk)
        # Where it is parked, the failure that sent it there still counts.
        is_cause = enrollment.status == "parked" and len(visits) > 1 and visit == visits[-2]
        return visit if is_past or is_cause else None

    return {
        "enrollment": enrollment,
        "visits": _newest_first(visits),
        "strip": [
            {"name": name, "visit": shown(place, name), "count": _count(enrollment, latest.get(name))}
            for place, name in enumerate(path)
        ],
        "workflow_gates": [each.gate for each in live if each.gate and each.gate.state == "open"],
    }


def _count(enrollment: Enrollment, visit: Visit | None) -> int:
    """Return how often the step was visited. A visit that is parked at its cap has not begun."""
    return enrollment.counts.get(visit.name, 0) - (visit.status == "parked" and not visit.began_at) if visit else 0


def _newest_first(visits: list[Visit]) -> list[Visit]:
    """Sort visits newest first, with each branch below its fork."""
    by_id = {each.pk: each for each in visits}

    def place(visit: Visit) -> list[int]:
        return [*(place(by_id[visit.parent_id]) if visit.parent_id and visit.parent_id in by_id else []), -visit.pk]

    return sorted(visits, key=place)
