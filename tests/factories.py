import factory

from agents.runs.models import Run
from agents.runs.sessions.models import Session
from tasks.models import Gate, Task
from tasks.services.creation import create_task


class TaskFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Task

    title = factory.Sequence(lambda number: f"Task {number}")

    @classmethod
    def _create(cls, model_class, **fields):
        return create_task(**fields)


class SessionFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Session

    task = factory.SubFactory(TaskFactory)
    harness_id = "opencode"
    cwd = "/work/tree"


class RunFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Run

    task = factory.SubFactory(TaskFactory)
    session = factory.SubFactory(SessionFactory, task=factory.SelfAttribute("..task"))
    prompt = "Do it"
    permissions = "edits"
    status = "running"


class GateFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = Gate

    task = factory.SubFactory(TaskFactory)
    kind = "permission"
    title = "Run make"
    detail = {"command": "make", "remember": "this command"}
