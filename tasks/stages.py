"""A task's stage says where its work is. A task with no work under way has its status for a stage."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Model, Q, QuerySet, TextChoices
from django.utils.translation import gettext_lazy as _

from tasks.models import Gate, Status


class Stage(TextChoices):
    """Where several hold for one task, the first counts."""

    ASKING = "asking", _("Asking")
    LANDING = "landing", _("Landing")
    WORKING = "working", _("Working")
    VERIFYING = "verifying", _("Verifying")
    PARKED = "parked", _("Parked")
    FAILED = "failed", _("Failed")
    CHECKS_FAILING = "checks_failing", _("Checks failing")
    CONFLICT = "conflict", _("In conflict")
    PULL_REQUEST_RED = "pull_request_red", _("CI failed")
    READY_TO_REVIEW = "ready_to_review", _("Ready to review")
    PULL_REQUEST_FEEDBACK = "pull_request_feedback", _("Review comments")
    READY_TO_MERGE = "ready_to_merge", _("Ready to merge")
    PULL_REQUEST_OPEN = "pull_request_open", _("Pull request open")
    BEHIND = "behind", _("Behind its base")
    LANDED = "landed", _("Landed")


# In these, nothing but a gate needs a person.
BUSY = (Stage.LANDING, Stage.WORKING, Stage.VERIFYING)
# Any other status is its own stage.
STAGE_OF_STATUS = {Status.IN_REVIEW.value: Stage.READY_TO_REVIEW.value}
LABELS = dict(Stage.choices) | {value: label for value, label in Status.choices if value not in STAGE_OF_STATUS}
# A task with no row in any of these has only its status. Higher apps add theirs.
SIGNS_OF_WORK: list[type[Model]] = [Gate]
ACTIVITIES: list["Activity"] = []
# Each matches done tasks whose work has reached its base. Higher apps add theirs.
LANDED_IF: list[Callable[[], Q]] = []


@dataclass(frozen=True)
class Activity:
    """Rows that put their tasks in a stage, and need nobody. Making one registers it.

    Those that do need somebody are an inbox `Kind` with a `stage`.
    """

    stage: Stage
    # The query must be the same at each call, and find no more rows than there is open work.
    rows: Callable[[], QuerySet[Model]]
    task_field: str = "task"

    def __post_init__(self) -> None:
        ACTIVITIES.append(self)
