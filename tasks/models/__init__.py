from tasks.models.gate import Gate
from tasks.models.override import Override
from tasks.models.repository import Repository, RepositoryGroup
from tasks.models.task import Priority, Status, Task, TaskRepository
from tasks.models.timeline import Event, Operation

__all__ = [
    "Event",
    "Gate",
    "Operation",
    "Override",
    "Priority",
    "Repository",
    "RepositoryGroup",
    "Status",
    "Task",
    "TaskRepository",
]
