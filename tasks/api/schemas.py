"""The API schemas that several of the tracker's routers share."""

from datetime import datetime

from ninja import Field, ModelSchema, Schema

from tasks.lib.json_types import JsonObject
from tasks.lib.web.api import Body
from tasks.lib.web.model_schemas import as_stored
from tasks.models import Check, Comment, Event, Person, Snapshot, Task
from tasks.models.task import EDITABLE_FIELDS


class Step(Body):
    text: str
    done: bool = False


class ContextOut(Schema):
    task_id: int = Field(alias="pk")
    summary: str
    next_steps: list[JsonObject]
    context_updated_at: datetime | None


@as_stored
class TaskOut(ModelSchema):
    metadata: JsonObject
    next_steps: list[JsonObject]
    tags: list[str]
    repository_ids: list[int]
    person_ids: list[int]
    requester_ids: list[int]
    # Where its work is, or else its status.
    stage: str
    # These two come from `rows.MORE_COLUMNS`.
    harness_id: str | None
    budget: float | None

    class Meta:
        model = Task
        # The status stands for its facts, and the two sort keys for the priority and the deadline.
        exclude = ["repositories", "resolution", "held", "submitted_at", "started_at", "urgency", "due", "deleted_at"]


@as_stored
class BatchFields(ModelSchema, Body):
    """The editable fields that can be set on many tasks at once."""

    # As people type it. A time without a zone is local, and a bare date means 17:00.
    deadline: str | None

    class Meta:
        model = Task
        fields = ["priority", "parent", "group"]


@as_stored
class EditableFields(ModelSchema, Body):
    """The editable fields of a single task."""

    deadline: str | None
    metadata: JsonObject
    next_steps: list[Step]

    class Meta:
        model = Task
        fields = [name for name in EDITABLE_FIELDS if name not in ("deadline", "metadata", "next_steps")]


class TaskLinkOut(Schema):
    id: int
    title: str
    status: str
    priority: str
    reason: str = ""


class CheckIn(Body):
    text: str = ""
    kind: str = "criterion"
    # A check with a command is met only when that passes in the worktree of `repository_id`, or of the main one.
    command: str = ""
    repository_id: int | None = None
    # The command runs only for work that changes a file which these match.
    paths: list[str] = []
    retries: int = 0


@as_stored
class CheckOut(ModelSchema):
    paths: list[str]
    met: bool
    # The check passed only on a retry.
    is_flaky: bool
    # The check was not run, since the work changes none of its paths.
    is_skipped: bool

    class Meta:
        model = Check
        fields = [
            "id",
            "task",
            "kind",
            "text",
            "command",
            "repository",
            "is_default",
            "retries",
            "met_at",
            "met_by",
            "evidence",
            "actor",
            "created_at",
        ]


@as_stored
class CommentOut(ModelSchema):
    class Meta:
        model = Comment
        fields = ["id", "task", "text", "client", "actor", "created_at", "edited_at"]


@as_stored
class PersonOut(ModelSchema):
    aliases: list[str]

    class Meta:
        model = Person
        fields = ["id", "name", "email", "handle", "notes", "created_at", "updated_at"]


@as_stored
class SnapshotOut(ModelSchema):
    # Only whole snapshots are served, so it is never null.
    task_count: int

    class Meta:
        model = Snapshot
        fields = ["id", "reason", "label", "client", "actor", "created_at"]


@as_stored
class EventOut(ModelSchema):
    data_json: JsonObject = Field(alias="data")

    class Meta:
        model = Event
        fields = ["id", "task", "type", "message", "client", "actor", "created_at"]
