from datetime import timedelta

from django.utils import timezone

from tasks.models import Event, Operation
from tasks.services.timeline import prune_operations


def origin_of_last_event():
    event = Event.objects.first()
    return event.client, event.actor


def test_each_face_signs_its_changes(api, agent_api, owner):
    api.post("/tasks", title="A")
    assert origin_of_last_event() == ("api", "human")

    owner.post("/task/new", {"title": "B"})
    assert origin_of_last_event() == ("web", "human")

    agent_api.post("/tasks", title="C")
    assert origin_of_last_event() == ("api", "agent")


def test_a_header_lowers_the_actor_but_never_raises_it(api, agent_api):
    api.defaults |= {"HTTP_X_AGENTIC_ACTOR": " Agent ", "HTTP_X_AGENTIC_CLIENT": "CLI"}
    api.post("/tasks", title="A")
    assert origin_of_last_event() == ("cli", "agent")

    agent_api.defaults["HTTP_X_AGENTIC_ACTOR"] = "human"
    agent_api.post("/tasks", title="B")
    assert origin_of_last_event() == ("api", "agent")


def test_writes_are_logged_even_when_refused_and_reads_are_not(api, agent_api):
    api.post("/tasks?secret=1", title="A")
    agent_api.delete("/tasks/1")
    api.get("/tasks")

    logged = [(each["method"], each["path"], each["status_code"]) for each in api.get("/operations").json()]
    assert logged == [("DELETE", "/api/tasks/1", 403), ("POST", "/api/tasks", 201)]
    assert [each["method"] for each in api.get("/operations?actor=agent").json()] == ["DELETE"]


def test_operations_are_kept_for_ninety_days(api):
    api.post("/tasks", title="Old")
    Operation.objects.update(created_at=timezone.now() - timedelta(days=91))
    api.post("/tasks", title="")

    prune_operations()

    assert [each.status_code for each in Operation.objects.all()] == [400]
