"""A task's stage and its next action, where the pages once contradicted each other."""

from tests.support.repositories import commit, write
from tests.support.server import eventually
from tests.support.team import with_line

FAILS = ["answer", {"error": {"code": -32603, "message": "It broke"}}]


def kinds(team, task):
    return [each["kind"] for each in team.entries(task)]


def test_a_failed_landing_is_listed_once_and_goes_when_its_fix_has_passed(team):
    task = team.task({"mine": "1"}, ["test ! -e theirs || test -e fix"])
    team.verify(task)
    commit(team.checkout, {"theirs": "1"})

    team.land(task)

    assert (team.at(task, "failed"), kinds(team, task)) == ("Ask the agent to fix it", ["failed_landing"])
    assert team.main_button(task) == "Ask the agent to fix it"
    write(task["path"], {"fix": "1"})
    team.verify(task)
    assert (team.at(task, "ready_to_review"), kinds(team, task)) == ("Review and land", ["approval"])
    assert "Landing failed" not in team.page(f"/task/{task['id']}").text_content()
    team.landed(task)
    assert team.at(task, "landed") is None


def test_no_changes_wait_when_no_file_differs(team):
    task = team.task()
    team.turn(task, {"lines.txt": with_line(2, "mine")})
    assert (kinds(team, task), team.at(task, "ready_to_review")) == (["finished_work"], "Review and land")
    assert "+1 −1" in team.page("/?view=list").get_element_by_id(f"task-row-{task['id']}").text_content()

    team.turn(task, {"lines.txt": with_line(2, "line 2")})

    assert (kinds(team, task), team.at(task, "in_progress")) == ([], None)
    team.server.patch(f"/tasks/{task['id']}", status="in_review")
    assert team.at(task, "ready_to_review") == "Approve"


def test_work_that_waits_is_not_also_offered_for_closing(team):
    issue = team.github.issue(repository=team.name, state="closed")
    task = team.task(github_url=issue["html_url"])
    eventually(lambda: kinds(team, task) == ["close_task_finished_items"])

    team.turn(task, {"mine": "1"})

    assert kinds(team, task) == ["finished_work"]


def test_a_question_in_words_is_listed_and_told_until_it_is_dismissed(team):
    task = team.task()

    run = team.server.ended(team.server.prompt(task, ["write", "a", "1"], ["say", "I began. Round up or down?"]))

    [entry] = team.entries(task)
    assert (entry["task_stage"], entry["reason"], team.main_button(task)) == ("asking", "Round up or down?", "Answer")
    eventually(lambda: "Round up or down?" in str(team.server.get("/notifications")))
    team.server.post("/inbox/dismiss", kind="agent_question", object_id=run["id"])
    assert kinds(team, task) == ["finished_work"]


def test_an_unticked_check_is_the_next_action_and_the_land_dialog_says_so_at_once(team):
    task = team.task()
    team.server.post(f"/tasks/{task['id']}/checks", text="Name it better", kind="fix")

    team.turn(task, {"mine": "1"})

    assert team.at(task, "ready_to_review") == team.main_button(task) == "Go through the checks"
    dialog = team.page(f"/task/{task['id']}/land")
    assert ("Name it better" in dialog.text_content(), dialog.xpath("//*[@name='message']")) == (True, [])


def test_a_queued_turn_that_fails_after_a_steered_one_needs_you(team):
    task = team.task()
    first = team.server.prompt(task, ["say", "On it"], ["sleep", 600])
    eventually(lambda: team.server.said(first))
    assert team.at(task, "working") is None
    queued = team.server.prompt(task, FAILS)

    team.server.prompt(task, ["say", "Steered"], steer=True)

    team.server.ended(queued)
    assert [(each["kind"], each["object_id"]) for each in team.entries(task)] == [("failed_run", queued["id"])]
    team.server.patch(f"/tasks/{task['id']}", status="in_review")
    team.server.post("/inbox/dismiss", kind="failed_run", object_id=queued["id"])
    assert kinds(team, task) == ["approval"]


def test_a_moving_base_makes_a_task_behind_and_then_in_conflict(team):
    task = team.task({"lines.txt": with_line(2, "mine")})
    for files, stage in (({"other": "1"}, "behind"), ({"lines.txt": with_line(2, "theirs")}, "conflict")):
        commit(team.checkout, files)

        team.page(f"/task/{task['id']}/conflicts")

        assert (team.at(task, stage), kinds(team, task)) == ("Update from base", ["conflict"] * (stage == "conflict"))


def test_red_ci_with_comments_is_one_entry_and_the_fix_is_to_be_pushed(team):
    task = team.task({"mine": "1"})
    pull = team.propose(task)
    assert team.at(task, "pull_request_open") is None

    team.github.comment(pull, "Rename it")
    team.github.check_run(pull, "tests", "failure")

    eventually(lambda: [len(each["actions"]) for each in team.entries(task)] == [2])
    assert team.at(task, "pull_request_red") == team.main_button(task) == "Ask the agent to fix it"
    team.turn(task, {"mine": "2"})
    assert team.at(task, "ready_to_review") == "Review and push"
