from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.acp.spend import Spend
from agents.execution.meter import Meter
from agents.harnesses.profiles import Claude, Codex
from agents.runs.transcript import Transcript
from agents.runs.usage.budgets import set_budget
from agents.runs.usage.prices import estimate
from tests.factories import RunFactory, TaskFactory
from tests.support.server import eventually

TWO_TURNS = [["1", 100, 0, 0], ["2", 200, 0, 0]]


def test_each_turn_gets_its_share_of_the_session_s_running_total(server):
    task = server.new_task()

    runs = [server.ended(server.prompt(task, ["say", "Hi"], ["spend", each])) for each in (0.25, 0.5)]

    assert [(run["cost"], run["input_tokens"], run["is_usage_partial"]) for run in runs] == [
        (0.25, 1000, False),
        (0.5, 1000, False),
    ]
    assert server.json("usage", "show", "--task", task["id"])["total"]["cost"] == 0.75


def test_what_is_not_reported_is_unknown_and_never_nothing(server):
    task = server.new_task()
    free = {"sessionUpdate": "usage_update", "used": 5, "size": 9, "cost": {"amount": 0, "currency": "USD"}}

    run = server.ended(server.prompt(task, ["say", "Hi"], ["update", free]))

    assert (run["cost"], run["input_tokens"]) == (None, None)
    page = server.http.get(f"/task/{task['id']}").text
    assert ("Cost unknown" in page, "$0" in page) == (True, False)
    assert "$0" not in server.cli("usage", "show", "--task", task["id"], "--format", "text").stdout


def test_days_are_local_and_a_sum_with_unknown_parts_says_so(api, owner, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    midnight = (timezone.now() - timedelta(days=3)).astimezone(UTC).replace(hour=15, minute=0)
    task = TaskFactory()
    for minutes, cost in ((-1, "1.5"), (1, "0.25"), (2, None)):
        when = midnight + timedelta(minutes=minutes)
        RunFactory(task=task, was_prompted=True, started_at=when, ended_at=when, cost=cost)
    RunFactory(was_prompted=True, started_at=datetime(2020, 1, 1, tzinfo=UTC), cost=99)

    report = api.get("/usage").json()

    assert [(day["cost"], day["runs_without_cost"]) for day in report["days"]] == [(0.25, 1), (1.5, 0)]
    assert [(each["task_id"], each["cost"]) for each in report["tasks"]] == [(task.pk, 1.75)]
    assert "≥ $1.75" in owner.get("/usage").text


@pytest.mark.parametrize(
    ("readings", "tokens_so_far", "total", "share"),
    [
        (TWO_TURNS, 500, 5, "3"),  # It went on from the last turn.
        (TWO_TURNS, 400, 4, "3"),  # A kill lost the last turn.
        (TWO_TURNS, 300, 3, "3"),  # A kill lost all, and this turn alone passed the old total.
        (None, 900, 9, None),  # An attached session, with a past that we did not see.
    ],
)
def test_claude_s_total_is_followed_when_a_kill_sets_it_back(readings, tokens_so_far, total, share):
    profile = Claude()
    profile.readings = readings
    result = {
        "total_cost_usd": total,
        "usage": {"input_tokens": 300},
        "modelUsage": {"m": {"inputTokens": tokens_so_far}},
    }

    profile.overhear("_claude/sdkMessage", {"message": {"type": "result", **result}})

    assert [(each.cost, each.input) for each in profile.spent] == ([(Decimal(share), 300)] if share else [])


def test_a_spent_budget_parks_the_turn_until_more_is_allowed(server, tmp_path):
    task = server.new_task()
    server.json("task", "update", task["id"], "--budget", "$1")
    overspend = [["spend", 1.2], ["say", "More"], ["wait_for", str(tmp_path / "never")]]

    run = server.prompt(task, ["once", str(tmp_path / "once"), overspend], ["say", "Done"], ["spend", 0.1])

    gate = server.gate(task)
    assert (gate["kind"], gate["title"]) == ("budget", "The budget of $1.00 is spent. Allow $1.00 more?")
    assert server.run(run)["waiting_for"] == "budget"
    server.post(f"/gates/{gate['id']}/approve")
    assert (server.ended(run)["status"], server.run(run)["cost"]) == ("succeeded", 1.3)
    assert server.get(f"/tasks/{task['id']}")["budget"] == 2.2


def test_a_turn_that_ends_on_the_budget_finishes_and_later_ones_wait(server):
    task = server.new_task(budget=1)
    assert server.ended(server.prompt(task, ["say", "Done"], ["spend", 1]))["status"] == "succeeded"
    refused = [server.prompt(task, ["say", "Hi"]) for _ in range(2)]

    server.post(f"/gates/{server.gate(task)['id']}/reject")

    assert [server.run(run)["status"] for run in refused] == ["cancelled", "cancelled"]
    assert server.get(f"/gates?task_id={task['id']}") == []
    parked = server.prompt(task, ["say", "Hi"])
    server.gate(task)
    server.patch(f"/tasks/{task['id']}", budget=None)
    assert server.ended(parked)["status"] == "succeeded"
    eventually(lambda: not server.get(f"/gates?task_id={task['id']}"))


@pytest.mark.parametrize("budget", [0, -1, "lots", 0.001, 1e30, "NaN"])
def test_a_bad_budget_is_refused(api, task, budget):
    assert "udget" in api.patch(f"/tasks/{task['id']}", budget=budget).json()["detail"]


def test_an_agent_cannot_change_a_budget(agent_api, agent_run):
    assert agent_api.patch(f"/tasks/{agent_run.task_id}", budget=1000).status_code == 403


def tokens_only(count, model):
    quota = {"model_usage": [{"model": model, "token_count": {"input_tokens": count}}]}
    usage = {"inputTokens": count, "outputTokens": 0}
    return [
        ["say", "Hi"],
        ["answer", {"result": {"stopReason": "end_turn", "usage": usage, "_meta": {"quota": quota}}}],
    ]


def test_a_missing_cost_is_estimated_says_so_and_counts_against_the_budget(server):
    task = server.new_task(budget=1)

    run = server.ended(server.prompt(task, *tokens_only(1_000_000, "gpt-4o-2024-08-06")))

    assert (run["cost"], run["is_cost_estimated"], run["unpriced_tokens"]) == (2.5, True, 0)
    assert server.gate(task)["detail"]["reason"] == "This task’s runs have cost an estimated $2.50."
    assert server.http.get(f"/task/{task['id']}").text.count("Estimated from tokens") == 2
    assert "$2.5000 (estimate)" in server.cli("usage", "show", "--task", task["id"], "--format", "text").stdout
    server.patch(f"/tasks/{task['id']}", budget=None)


def test_with_no_price_a_budget_is_a_cap_in_tokens(server):
    task = server.new_task(budget=2)

    run = server.ended(server.prompt(task, *tokens_only(2_000_000, "home-made")))
    later = server.prompt(task, ["say", "Hi"])

    assert (run["cost"], run["unpriced_tokens"], later["waiting_for"]) == (None, 2_000_000, "budget")
    assert any("$2.00 is a cap of 2,000,000 tokens" in each["text"] for each in server.events(run))
    server.post(f"/gates/{server.gate(task)['id']}/approve")
    assert (server.ended(later)["status"], server.get(f"/tasks/{task['id']}")["budget"]) == ("succeeded", 4)


def test_many_short_calls_are_not_priced_as_one_long_one():
    one = estimate(Spend(50_000, 40_000, 1000), "claude-sonnet-4-5")

    assert estimate(Spend(500_000, 400_000, 10_000), "anthropic/claude-sonnet-4-5[1m]", 50_000) == 10 * one


def test_codex_is_counted_by_its_calls_until_its_own_count_replaces_that(db):
    run = RunFactory(model_used="home-made")
    set_budget(run.task, Decimal("0.01"))
    meter = Meter(run, Codex(), Transcript(run))
    meter.begin(has_history=False)
    meter.transcript.flush()
    assert "cap of 10,000 tokens" in run.entries.get().text

    for used, is_over in ((4000, False), (4000, False), (6000, True)):  # It repeats itself.
        meter.read_update({"used": used})
        meter.collect()
        assert meter.is_over_budget == is_over
    meter.end({"usage": {"inputTokens": 9000, "outputTokens": 1000}}, has_worked=True)

    run.refresh_from_db()
    assert (run.input_tokens, run.output_tokens, run.unpriced_tokens) == (9000, 1000, 10_000)


def test_a_turn_that_adds_nothing_to_claude_s_totals_costs_nothing(db):
    run, result = RunFactory(), {"type": "result", "total_cost_usd": 1, "modelUsage": {"m": {"inputTokens": 100}}}
    meter = Meter(run, Claude(), Transcript(run))
    meter.profile.readings = [["1", 100, 0, 0]]

    meter.profile.overhear("_claude/sdkMessage", {"message": result})
    meter.collect()

    assert run.events.get().data["spent"]["cost"] == run.cost == 0
