"""The autopilot's dialog, its report's drawing, plans that join it, and the summary of a night."""

from datetime import timedelta
from decimal import Decimal

import lxml.html
import pytest
from django.utils import timezone

from agentic_site.client.cli.verbs.autopilot import show_report
from agentic_site.notifications import detector
from agentic_site.notifications.models import Notification
from agentic_site.notifications.night import sum_up
from agents import signals
from agents.autopilot import services
from agents.autopilot.models import Autopilot
from agents.harnesses.models import Harness
from agents.workflows import engine
from agents.workflows.models import Enrollment
from tasks.models import Event, Task
from tests.factories import GateFactory, RunFactory


@pytest.fixture
def start(api):
    api.post("/workflows", source="name: ask\nsteps:\n  ask: {gate: Ship it}")

    def start(**fields):
        response = api.post("/autopilot/start", workflow="ask", **fields)
        assert response.status_code == 201, response.text
        return response.json()

    return start


@pytest.fixture
def new(make, repository):
    return lambda title="A task", **fields: make(title, repository_ids=[repository["id"]], **fields)


@pytest.fixture
def plan(api, repository):
    plan = api.post("/plans", goal="Export bills", repository_id=repository["id"], no_agent=True).json()
    return api.post(f"/plans/{plan['id']}/accept").json()


def work():
    services.fill()
    for enrollment in Enrollment.objects.at_work():
        engine.advance(enrollment.pk)


def told():
    """The notifications, once all has been quiet for a minute."""
    Event.objects.update(created_at=timezone.now() - timedelta(minutes=1))
    detector.notice()
    sum_up()
    return list(Notification.objects.order_by("pk").values_list("kind", "body", "path"))


def test_the_dialog_starts_again_as_the_last_start_was(api, owner, start, repository, plan, new):
    Harness.objects.update(command="true")
    first, second = Harness.objects.values_list("pk", flat=True)[:2]
    filters = {"tag": ["a"], "priority": ["high,low"], "q": "menu", "repository_id": repository["id"]}
    agents = {"harness_id": first, "fallback_harness_id": second, "permissions": "auto"}
    before = start(**filters, **agents, parent_id=new(), max=3, budget=5, stack_depth=2, plan_ids=[plan["id"]])
    api.post("/autopilot/stop")

    form = lxml.html.fromstring(owner.get("/autopilot/start").text).get_element_by_id("autopilot-form")
    owner.post("/autopilot/start", dict(form.form_values()))

    after = api.get("/autopilot").json()
    names = ("workflow", "query", "max", "budget", "stack_depth", "plan_ids", *agents)
    assert (after["id"] > before["id"], [after[name] for name in names]) == (True, [before[name] for name in names])


def test_a_plan_that_the_autopilot_would_never_take_says_so_and_can_join_it(api, owner, start, plan, new):
    other, page = new("Neither"), f"/plan/{plan['id']}"
    start(tag=["other"])
    assert "on for other tasks (tag: other)" in owner.get(page).text

    owner.post(f"/autopilot/plan/{plan['id']}")

    assert "The autopilot takes it" in owner.get(page).text
    assert [each["task_id"] for each in api.get("/autopilot").json()["ready"]] == [plan["tasks"][0]["task_id"]]
    assert api.delete(f"/autopilot/plans/{plan['id']}").json()["ready"] == []
    api.call("PUT", f"/autopilot/plans/{plan['id']}")
    work()
    assert [api.task(pk)["status"] for pk in (plan["tasks"][0]["task_id"], other)] == ["in_progress", "open"]


def test_a_plan_joins_only_if_its_tasks_can_be_taken_and_a_person_asks(api, agent_api, owner, start, plan):
    def refusal(plan, client=api):
        return client.call("PUT", f"/autopilot/plans/{plan['id']}").text

    homeless = api.post("/plans", goal="Think", no_agent=True).json()
    assert "is not on" in refusal(plan)
    start()
    assert "accept it first" in refusal(homeless)
    api.post(f"/plans/{homeless['id']}/accept")
    assert "have no repository" in refusal(homeless)
    assert "have no repository" in owner.get(f"/plan/{homeless['id']}").text
    assert agent_api.call("PUT", f"/autopilot/plans/{plan['id']}").status_code == 403


def test_the_report_draws_each_task_of_a_stack_once_under_what_it_stands_on(api, owner, start, new):
    low, left, right, top, _alone = (new(title) for title in ("Low", "Left", "Right", "Top", "Alone"))
    start(max=5)
    work()

    def answer(**kwargs):
        return {left: [low], right: [low], top: [left, right]}

    signals.stacks_wanted.connect(answer)
    try:
        report, page = api.get("/autopilot").json(), lxml.html.fromstring(owner.get("/autopilot").text)
    finally:
        signals.stacks_wanted.disconnect(answer)

    assert show_report(report, False).partition("STACKS\n")[2].splitlines() == [
        f"#{low} Low (waits for you)",
        f"└ #{left} Left (waits for you; on #{low})",
        f"└ #{right} Right (waits for you; on #{low})",
        f"  └ #{top} Top (waits for you; on #{left}, #{right})",
    ]
    assert page.xpath("//*[@id='report-stacks']//a/@style") == ["--level: 1", "--level: 1", "--level: 2"]


def test_the_cost_of_a_deleted_task_is_accounted_for(api, owner, start, new):
    kept, deleted = new(), new()
    start()
    work()
    for each in Enrollment.objects.all():
        RunFactory(task=each.task, visit=each.visits.get(), cost=Decimal("1.25"), was_prompted=True, status="succeeded")
    api.delete(f"/tasks/{deleted}")

    report = api.get("/autopilot").json()

    assert (report["usage"]["cost"], [(each["task_id"], each["cost"]) for each in report["waiting"]]) == (
        2.5,
        [(kept, 1.25)],
    )
    assert "$1.25 is for tasks that are deleted" in owner.get("/autopilot").text


def test_approve_is_not_offered_for_a_task_with_an_unticked_check(owner, start, new):
    fine, unticked = new(), new(checks=[{"text": "It reads well"}])
    start()
    work()

    page = lxml.html.fromstring(owner.get("/autopilot").text)

    buttons = [page.get_element_by_id(f"report-waiting-{pk}").find_class("button")[0].text for pk in (fine, unticked)]
    assert buttons == ["Approve", "Review"]


def test_the_cost_of_plans_is_not_listed_as_chats(api, owner):
    for kind, cost in (("plan", 2), ("chat", 1)):
        RunFactory(task=None, kind=kind, cost=cost, was_prompted=True, started_at=timezone.now())

    rows = lxml.html.fromstring(owner.get("/usage").text).xpath("(//tbody)[2]/tr")

    assert [(row[0].text_content(), row[3].text_content().strip()) for row in rows] == [
        ("Plans", "$2.00"),
        ("Chats", "$1.00"),
    ]
    assert [each["kind"] for each in api.get("/usage").json()["tasks"]] == ["plan", "chat"]


def test_one_notification_sums_up_a_night(api, start, new):
    tasks = [new() for _each in range(3)]
    start(max=1)

    for _task in tasks:
        assert told() == []
        work()
    detector.notice()
    sum_up()
    assert not Notification.objects.exists()  # It has only just gone quiet.

    assert told() == told() == [("autopilot_summary", "3 wait for your approval.", "/morning")]
    assert api.get("/autopilot").json()["summary"] == "3 wait for your approval."
    GateFactory(task=Task.objects.get(pk=tasks[0]), kind="workflow")
    assert [kind for kind, *_rest in told()] == ["autopilot_summary", "gate"]


def test_what_holds_up_an_agent_and_what_is_not_the_autopilot_s_is_told_at_once(start, new):
    task, _next = new(), new()
    start()
    services.fill()

    GateFactory(task=Task.objects.get(pk=task), title="Run make")
    GateFactory(kind="workflow", title="By hand")

    assert [(kind, body) for kind, body, _path in told()] == [("gate", "Run make"), ("gate", "By hand")]


def test_a_spent_budget_is_told_in_the_summary_and_a_new_start_inherits_the_debt(api, start, new):
    new()
    start()
    work()
    api.post("/autopilot/stop")
    start(budget=1)
    enrollment = Enrollment.objects.get()
    RunFactory(task=enrollment.task, visit=enrollment.visits.get(), cost=2, was_prompted=True, status="succeeded")
    work()

    assert told() == [
        ("autopilot_summary", "1 waits for your approval. It cost $2.00. Its budget of $1.00 is spent.", "/morning")
    ]
    assert not Autopilot.objects.filter(owes_summary=True).exists()


@pytest.mark.parametrize(("hours", "count"), [(3, 0), (72, 1)])
def test_the_summary_waits_for_a_usage_limit_only_if_that_ends_within_the_night(start, new, hours, count):
    new()
    start()
    services.fill()
    enrollment = Enrollment.objects.get()
    RunFactory(task=enrollment.task, visit=enrollment.visits.get(), status="queued", waiting_for="limit")
    Harness.objects.update(held_until=timezone.now() + timedelta(hours=hours))

    assert told() == [("autopilot_summary", "1 still under way.", "/autopilot")] * count
