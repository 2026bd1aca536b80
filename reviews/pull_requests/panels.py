"""Builds the task page's lines about its pull requests."""

from dataclasses import dataclass

from items.models import Item
from reviews.pull_requests.feedback import pull_requests_of, remarks_of
from reviews.pull_requests.inbox import action_for, waiting
from reviews.pull_requests.models import Alert
from tasks.inbox import Action
from tasks.models import Task


@dataclass
class Line:
    """An open pull request, with what it waits for. Those are the task's entries in the inbox."""

    item: Item
    alerts: list[Alert]
    new_remarks: int

    @property
    def actions(self) -> list[Action]:
        return [action_for(each) for each in self.alerts if each.kind != Alert.Kind.FEEDBACK]


def task_panels(task: Task) -> dict[str, object]:
    own = list(task.pull_requests.live().select_related("item").defer("item__content", "item__messages", "item__sync"))
    if task.resolution:
        return {"merged": [each for each in own if each.concluded_at]}
    items = pull_requests_of(task)
    remarks = [each for each in remarks_of(task, items) if each.is_new and not (each.job and own)]
    kinds = Alert.objects.filter(pull_request__in=own).values_list("kind", flat=True) if own else []
    alerts = [each for kind in sorted(set(kinds)) for each in waiting(kind).filter(pull_request__task=task)]
    lines = [
        Line(
            item,
            [each for each in alerts if each.pull_request.item == item],
            sum(each.item == item for each in remarks),
        )
        for item in items
    ]
    return {
        "pull_requests": lines,
        "closed_alerts": [each for each in alerts if each.kind == Alert.Kind.CLOSED],
        "has_pull_request": any(each.item in items for each in own),
    }
