import json

import pytest

from tests.support.mornings import Morning
from tests.support.repositories import commit, git, write
from tests.support.server import eventually
from tests.support.team import Team
from tests.support.workflows import agent

TEST = "def test_soup():\n    assert 1 + 1 == 2\n    assert 2 + 2 == 4\n"


def with_line(text, after):
    lines = [f"dish {number}\n" for number in range(30)]
    return "".join([*lines[:after], f"{text}\n", *lines[after:]])


def test_approvals_wait_then_land_in_order_and_a_failure_stops_no_other(morning, server):
    first = morning.night("Add soup", ["write", "soup", "hot"], ["say", "I added soup."])
    changed = morning.night("Add tea", ["write", "tea", "green"])
    by_hand = morning.handed_in("Add bread", {"bread": "rye"})
    failing = morning.handed_in("Add salt", {"salt": "sea"}, checks=["test ! -e soup"])
    skipped = morning.night("Add cake", ["write", "cake", "plum"])
    last = morning.night("Add jam", ["write", "jam", "fig"], checks=[{"text": "It is sweet"}])
    card = morning.card(first)
    assert [each.endswith("I added soup.") for each in card["said"]] == [True]
    assert (card["effect"], card["flags"]) == ("Approving lands it on main.", [])
    for task in (last, failing, by_hand, skipped, changed, first):
        morning.approve(task)
    server.post(f"/tasks/{skipped['id']}/morning/take-back")
    write(morning.folder(changed), {"tea": "black"})
    before = morning.log()
    assert "Add soup" not in before
    assert [each["met"] for each in morning.checks(last) if not each["command"]] == [False]

    ended = morning.land_all()

    assert morning.log() == ["Add jam", "Add bread", "Add soup", *before]
    states = [ended[each["id"]]["state"] for each in (first, changed, by_hand, failing, last)]
    assert states == ["done", "failed", "done", "failed", "done"]
    assert "changed since you approved" in ended[changed["id"]]["message"]
    assert morning.states(changed, skipped) == ["waiting", "waiting"]
    assert (morning.rest(last, "done")["landed"] != "", len(morning.runs(last))) == (True, 1)
    assert "no approval" in morning.refusal("morning/take-back", first)


def test_an_approval_survives_a_new_base_but_not_the_same_line_in_another_place(morning):
    task = morning.handed_in("Add soup", {"menu": with_line("soup", 10)})
    git(task["path"], "commit", "-am", "Soup")
    morning.approve(task)
    commit(morning.checkout, {"menu": with_line("tea", 8)})

    git(task["path"], "rebase", "main")
    assert morning.card(task)["waiting"]["state"] == "approved"

    moved = (task["path"] / "menu").read_text()
    write(task["path"], {"menu": moved.replace("soup\n", "") + "soup\n"})
    assert (morning.card(task)["waiting"]["state"], morning.states(task)) == ("changed", ["changed"])

    write(task["path"], {"menu": moved})
    assert morning.card(task)["waiting"]["state"] == "approved"
    assert morning.land_all()[task["id"]]["state"] == "done"


def test_work_that_changed_after_it_was_shown_is_not_approved(morning):
    task = morning.handed_in("Add soup", {"soup": "hot"})
    shown = morning.card(task)["fingerprint"]
    write(task["path"], {"soup": "cold"})

    assert "changed since it was shown" in morning.refusal("morning/approve", task, expected=shown)
    assert morning.states(task) == ["waiting"]


def test_changed_tests_are_accepted_only_as_shown_and_only_on_landing(morning, server):
    commit(morning.checkout, {"test_soup.py": TEST, "package.json": '{"dependencies": {"old": "1"}}'})
    manifest = json.dumps({"dependencies": {"old": "2"}, "devDependencies": {"left-pad": "1"}})
    steps = ["write", "test_soup.py", TEST.rpartition("    assert")[0]], ["write", "package.json", manifest]
    task = morning.night("Weaken it", *steps, ["write", "long", "line\n" * 500])

    card = morning.card(task)
    flags = {each["kind"]: each["text"] for each in card["flags"]}
    assert (flags["dependencies"], {"tests", "size"} <= flags.keys()) == ("New dependencies: left-pad.", True)
    assert "test_soup.py" in [each["path"] for each in card["test_changes"]]
    assert "give its fingerprint" in morning.refusal("morning/approve", task)
    morning.approve(task)
    assert server.get(f"/tasks/{task['id']}/test-changes")["fingerprint"]

    assert morning.land_all()[task["id"]]["state"] == "done"


def test_a_conflict_is_not_offered_for_approval(morning):
    task = morning.night("Add soup", ["write", "menu", "soup"])
    commit(morning.checkout, {"menu": "tea"})

    assert "conflicts with main in menu" in morning.card(task)["obstacle"]
    assert "cannot be approved" in morning.refusal("morning/approve", task)


def test_a_note_and_line_comments_reach_the_agent_also_past_the_cap(morning, server):
    steps = {
        "fix": agent(["write", "soup", "hot"], max_visits=2, next="accept"),
        "accept": {"gate": "Land?", "next": {"approve": "land", "reject": "fix"}},
        "land": {"tool": "land"},
    }
    task = morning.enrolled(steps)
    morning.rest(task, "waiting")
    assert morning.refusal("morning/send-back", task) == "Write what should change."
    server.cli("review", "comment", str(task["id"]), "soup", "1", "Too hot")
    morning.approve(task)

    for turns, note in enumerate(["Cool it", "Cool it more"], 2):
        server.post(f"/tasks/{task['id']}/morning/send-back", note=note)
        eventually(lambda turns=turns: len(morning.runs(task)) == turns and morning.states(task) == ["waiting"])

    assert "Too hot" in morning.runs(task)[1]["prompt"]
    assert "Cool it more" in [each["text"] for each in server.get(f"/tasks/{task['id']}/comments")]


def test_work_with_no_workflow_goes_back_as_a_review(morning, server):
    task = morning.handed_in("Add soup", {"soup": "hot"})

    server.post(f"/tasks/{task['id']}/morning/send-back", note="Cool it")

    assert ("Cool it" in morning.runs(task)[0]["prompt"], morning.states(task)) == (True, [None])


@pytest.mark.slow
def test_a_task_on_an_unapproved_blocker_says_so_and_lands_after_it(morning, server):
    above = morning.night("Add tea", ["write", "tea", "green"])
    below = morning.night("Add soup", ["write", "soup", "hot"])
    morning.stack(above, on=below)
    assert [each["task_id"] for each in server.get("/morning")] == [below["id"], above["id"]]

    assert morning.approve(above)["blockers"] == [{"task_id": below["id"], "title": "Add soup", "is_approved": False}]
    waits = morning.land_all()[above["id"]]

    assert (waits["state"], waits["message"]) == ("waiting", f"It lands after #{below['id']}.")
    assert "Add tea" not in morning.log()
    morning.approve(below)
    assert morning.land_all()[below["id"]]["state"] == "done"
    eventually(lambda: morning.read(above)["status"] in ("done", "parked"))
    assert morning.log()[:2] == ["Add tea", "Add soup"], morning.read(above)["reason"]


def test_it_says_that_it_pushes_and_then_does(morning, server, tmp_path):
    task = morning.handed_in("Add soup", {"soup": "hot"})
    morning.approve(task)
    git(tmp_path, "init", "--bare", "-b", "main", "origin.git")
    git(morning.checkout, "remote", "add", "origin", str(tmp_path / "origin.git"))
    git(morning.checkout, "push", "-u", "origin", "main")
    server.patch(f"/repositories/{morning.id}/rules", finish="push")

    card = morning.card(task)
    assert card["effect"] == "Approving lands it on main, and pushes to origin/main."
    assert card["waiting"]["state"] == "changed"
    morning.approve(task)
    assert morning.land_all()[task["id"]]["message"] == "Landed, and pushed."
    assert git(tmp_path / "origin.git", "log", "-1", "--format=%s").strip() == "Add soup"


def test_work_that_changes_nothing_is_closed(morning):
    task = morning.handed_in("Look into it", {})

    assert "closes it as done" in morning.card(task)["effect"]
    morning.approve(task)
    assert (morning.land_all()[task["id"]]["state"], morning.status(task)) == ("done", "done")


@pytest.mark.slow
def test_an_approval_survives_a_restart(own_server):
    morning = Morning(own_server.start())
    morning.approve(task := morning.handed_in("Add soup", {"soup": "hot"}))

    own_server.stop()
    own_server.start()

    assert morning.land_all()[task["id"]]["state"] == "done"


@pytest.mark.slow
def test_an_approval_can_open_a_pull_request(connected):
    team = Team(connected, finish="pull_request")
    task = team.task({"soup": "hot"}, title="Add soup")
    connected.patch(f"/tasks/{task['id']}", status="in_review")
    assert connected.get(f"/tasks/{task['id']}/morning")["effect"] == "Approving opens a pull request against main."
    connected.post(f"/tasks/{task['id']}/morning/approve")

    landed = connected.json("morning", "land")

    assert [each["message"] for each in landed] == ["It is in its pull request."]
    assert "Add soup" not in team.log()
