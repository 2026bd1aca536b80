from tasks.models.contents import Check, Comment, Dependency
from tasks.models.dismissal import Dismissal
from tasks.models.gate import Gate
from tasks.models.override import Override
from tasks.models.people import Involvement, Person
from tasks.models.repository import Repository, RepositoryGroup
from tasks.models.search import SearchDocument
from tasks.models.snapshot import Snapshot, SnapshotChunk
from tasks.models.task import Priority, Status, Tag, Task, TaskRepository
from tasks.models.timeline import Event, Operation

__all__ = [
    "Check",
    "Comment",
    "Dependency",
    "Dismissal",
    "Event",
    "Gate",
    "Involvement",
    "Operation",
    "Override",
    "Person",
    "Priority",
    "Repository",
    "RepositoryGroup",
    "SearchDocument",
    "Snapshot",
    "SnapshotChunk",
    "Status",
    "Tag",
    "Task",
    "TaskRepository",
]
