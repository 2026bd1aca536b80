import json
from datetime import timedelta
from itertools import product

import pytest
from django.urls import reverse
from django.utils import timezone

from reviews.changes.models import Change
from tests.support.repositories import git, write
from tests.support.server import eventually

MOVES = {
    *(("proposed", each) for each in ("verified", "accepted", "rejected")),
    *(("verified", each) for each in ("accepted", "rejected")),
    ("accepted", "reverted"),
}


def ago(days):
    return timezone.now() - timedelta(days=days)


def test_the_lifecycle(api, make):
    task = make()
    for start, end in product(Change.Status.values, repeat=2):
        change = Change.objects.create(task_id=task, title="A", status=start)
        status = api.post(f"/changes/{change.pk}/status", status=end).status_code
        assert status == (200 if start == end or (start, end) in MOVES else 409), (start, end)


@pytest.fixture
def history(make):
    task = make()
    for days, status, touched, harness, cost in [
        (40, "accepted", False, "pi", 9),
        (20, "accepted", False, "pi", 1),
        (20, "accepted", True, "pi", 2),
        (15, "reverted", False, "codex", None),
        (2, "reverted", True, "pi", None),
        (1, "accepted", False, "pi", 3),
        (1, "rejected", False, "pi", 3),
        (1, "proposed", False, "", None),
    ]:
        when = {"closed_at" if status == "rejected" else "accepted_at": ago(days)} if harness else {}
        Change.objects.create(
            task_id=task, title="A", status=status, human_intervened=touched, harness=harness, cost=cost, **when
        )


def test_the_rates_with_the_counts_behind_them(api, history):
    figures = api.get("/metrics").json()

    assert [(each["metric"], each["numerator"], each["denominator"]) for each in figures["metrics"]] == [
        ("autonomy_rate", 3, 5),
        ("yield", 2, 4),
    ]
    counts = {"accepted": 5, "touchless": 3, "reverted": 2, "rejected": 1, "pending_observation": 1, "open": 1}
    assert figures["counts"] == counts
    assert [(each["harness"], each["cost_per_accepted"], each["with_cost"]) for each in figures["agents"]] == [
        ("pi", 3.0, 3),
        ("codex", None, 0),
    ]
    assert [each["autonomy_rate"]["denominator"] for each in figures["series"]] == [0] * 6 + [1, 0, 0, 3, 0, 2]
    assert api.get("/metrics?window_days=60&observation_days=0").json()["metrics"][1]["value"] == 4 / 6


@pytest.mark.parametrize(
    ("baseline", "direction"), [(0.47, "improving"), (0.48, "flat"), (0.52, "flat"), (0.53, "worsening")]
)
def test_the_direction_from_a_baseline(api, history, baseline, direction):
    api.call("PUT", "/metrics/baselines/yield", value=baseline)

    assert [each["direction"] for each in api.get("/metrics").json()["metrics"]] == ["no-baseline", direction]


def test_with_no_change_there_is_no_rate(api):
    assert {(each["value"], each["direction"]) for each in api.get("/metrics").json()["metrics"]} == {(None, "no-data")}


def test_the_commands(server):
    task = server.new_task()["id"]
    change = server.json("change", "create", task, "--change-class", "docs")["id"]
    server.json("change", "intervene", change, "--kind", "question", "--note", "Which page?")
    server.json("change", "accept", change)

    assert server.json("metrics", "baseline", "set", "autonomy_rate", "0.5")["value"] == 0.5
    assert "0% (0/1)" in server.cli("metrics", "show", "--task", task, "--format", "text").stdout
    assert server.json("metrics", "baseline", "remove", "autonomy_rate") == []
    assert "Which page?" in server.cli("change", "get", change, "--format", "text").stdout


def test_a_landing_records_its_change_and_the_approval_is_no_intervention(server, project):
    task = project.task(checks=["echo formatted > app.py"], tags=["bug"])
    server.ended(server.prompt(task, ["write", "one", "1"], ["spend", 0.25]))
    server.ended(server.prompt(task, ["shell", "git add -A; git commit -m Mine"], ["spend", 0.5]))
    project.verify(task)

    landing = project.landed(task)

    (change,) = project.changes(task)
    assert (change["status"], change["change_class"], change["landing_id"]) == ("accepted", "bugfix", landing["id"])
    assert (change["interventions"], change["harness"], change["cost"]) == ([], "Scripted", 0.75)


def steer(server, task, folder):
    run = server.prompt(task, ["say", "Working"], ["wait_for", str(folder / "never")])
    eventually(lambda: server.said(run))
    server.prompt(task, ["say", "Fine"], steer=True)


def review(server, task, folder):
    server.ended(server.post(f"/tasks/{task['id']}/review", text="Shorter, please"))
    (fix,) = server.get(f"/tasks/{task['id']}/checks")
    server.post(f"/checks/{fix['id']}/tick")


def reject(server, task, folder):
    server.prompt(task, ["run", "date"])
    server.post(f"/gates/{server.gate(task)['id']}/reject")


def edit_here(server, task, folder):
    server.http.put(f"/api/tasks/{task['id']}/file", json={"path": "one", "text": "2"})


def edit_elsewhere(server, task, folder):
    write(task["path"], {"one": "2"})


@pytest.mark.parametrize(
    ("touch", "kind"),
    [
        *((each, "correction") for each in (steer, review, reject)),
        (edit_here, "manual_fix"),
        (edit_elsewhere, "manual_fix"),
    ],
)
def test_a_person_s_touch_is_recorded_unasked(server, project, tmp_path, touch, kind):
    task = project.task()
    server.ended(server.prompt(task, ["write", "one", "1"]))
    touch(server, task, tmp_path)
    eventually(lambda: all(each["ended_at"] for each in server.get(f"/tasks/{task['id']}/runs")))

    project.landed(task)

    (change,) = project.changes(task)
    assert (change["human_intervened"], [each["kind"] for each in change["interventions"]]) == (True, [kind])


@pytest.mark.parametrize(("method", "options"), [("squash", []), ("rebase", []), ("merge", ["--mainline", "1"])])
def test_a_git_revert_on_the_base_marks_it_reverted(project, method, options):
    kept, undone = project.task({"kept": ""}), project.task({"undone": ""})
    project.landed(kept)
    project.landed(undone, method=method)
    git(project.checkout, "switch", "--create", "experiment")
    git(project.checkout, "revert", "--no-edit", *options, "main")
    assert project.changes(undone)[0]["status"] == "accepted"

    git(project.checkout, "switch", "main")
    git(project.checkout, "merge", "experiment")

    assert [project.changes(each)[0]["status"] for each in (kept, undone)] == ["accepted", "reverted"]


def test_only_one_s_own_merged_pull_request_makes_a_change_and_only_once(api, items, outside, make):
    task, merged = make(), {"state": "closed", "merged_at": "2026-01-02T03:04:05Z"}
    mine = items.add(outside.github.pull("Mine", author="me", **merged)["html_url"], task)
    items.add(outside.github.pull("Theirs", author="ana", **merged)["html_url"], task)
    items.refresh(mine)

    (change,) = api.get("/changes").json()
    assert (change["title"], change["status"], change["accepted_at"]) == ("Mine", "accepted", merged["merged_at"])


def test_the_inbox_offers_to_record_a_merge_that_was_linked_later(api, owner, items, outside, make):
    pull = outside.github.pull(author="me", state="closed", merged_at="2026-01-02T03:04:05Z")
    item, task = items.add(pull["html_url"]), make()
    api.post(f"/tasks/{task}/items", item_id=item["id"])
    api.patch(f"/tasks/{task}", status="done")  # Until then, its one entry offers that.
    assert "record_change_merged_pr" in api.get("/inbox").text

    owner.post(f"/task/{task}/change/{item['id']}")

    assert api.ids("/changes", "status") == ["accepted"]
    assert "record_change_merged_pr" not in api.get("/inbox").text


def test_a_person_removes_a_wrong_intervention_and_the_figures_follow(api, agent_api, owner, make):
    def figures():
        shown = api.get(path).json()
        return shown["intervention_count"], shown["human_intervened"], api.get("/metrics").json()["metrics"][0]["value"]

    task = make()
    path = f"/changes/{api.post('/changes', task_id=task, status='accepted').json()['id']}"
    api.post(f"{path}/interventions", note="The first")
    first, second = (each["id"] for each in api.post(f"{path}/interventions").json()["interventions"])
    assert agent_api.delete(f"/interventions/{first}").status_code == 403

    assert [api.delete(f"/interventions/{second}").status_code for _twice in range(2)] == [200, 404]
    assert figures() == (1, True, 0)
    assert f"/intervention/{first}/remove" in owner.get(f"/task/{task}?tab=details").text
    answer = owner.post(f"/intervention/{first}/remove", headers={"HX-Request": "true"})
    assert figures() == (0, False, 1)
    assert f"/intervention/{first}/remove" not in owner.get(f"/task/{task}?tab=details").text

    for _twice in range(2):
        owner.post(json.loads(answer["HX-Trigger"])["done"]["undo"])
    assert figures() == (1, True, 0)
    owner.post(reverse("admin:reviews_intervention_changelist"), {"action": "remove", "_selected_action": first})
    assert figures() == (0, False, 1)
