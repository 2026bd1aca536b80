"""Which of a task's repositories a person gave it. An agent may link more, but that widens no sandbox."""

from agents.models import Run
from tasks.models import Repository, Task
from tasks.provenance import Actor


def trusted_repositories(task: Task, with_group: bool = False) -> list[Repository]:
    """In the order of linking. Making a worktree of one that an agent linked is a person's yes to it."""
    by_agent = _linked_by_an_agent(task)
    own = set(task.worktrees.values_list("repository", flat=True)) if by_agent else set()
    linked = [
        each for each in task.linked_repositories if ("repository_ids", each.pk) not in by_agent or each.pk in own
    ]
    has_group = with_group and ("group_id", task.group_id) not in by_agent
    return [*linked, *(task.group.repositories.all() if has_group and task.group else [])]


def _linked_by_an_agent(task: Task) -> set[tuple[str, int]]:
    """Read from the timeline. Links from before the task's first run were there when a person started it."""
    if not (first := Run.objects.filter(task=task).order_by("pk").values_list("created_at", flat=True).first()):
        return set()
    edits = task.events.filter(created_at__gte=first, data__changes__has_any_keys=["repository_ids", "group_id"])
    found: set[tuple[str, int]] = set()
    for actor, data in edits.order_by("pk").values_list("actor", "data"):
        for name in data["changes"].keys() & {"repository_ids", "group_id"}:
            old, new = (
                each if isinstance(each, list) else [each] for each in map(data["changes"][name].get, ("from", "to"))
            )
            added = {(name, pk) for pk in new if pk not in old}
            found = found | added if actor == Actor.AGENT else found - added
    return found
