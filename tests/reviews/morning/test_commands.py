import json

import pytest

from tests.reviews.morning.test_reviewing import TEST
from tests.support.repositories import commit


def land(server, *tasks, options=()):
    result = server.cli("task", "land", *(str(each["id"]) for each in tasks), *options)
    return result, {each["task_id"]: each for each in json.loads(result.stdout or "[]")}


def test_several_tasks_land_blockers_first_and_workflows_go_on(morning, server):
    gated = morning.night("Add soup", ["write", "soup", "hot"])
    middle = morning.task({"tea": "green"}, title="Add tea", before_ids=[gated["id"]])
    top = morning.task({"jam": "fig"}, title="Add jam", before_ids=[middle["id"]])

    result, rows = land(server, top, middle, gated)

    assert (result.returncode, list(rows)) == (0, [gated["id"], middle["id"], top["id"]]), result.stderr
    assert morning.log()[:3] == ["Add jam", "Add tea", "Add soup"]
    assert morning.rest(gated, "done")["visits"][-1]["step"] == "cleanup"


@pytest.mark.slow
def test_each_failure_is_told_and_the_others_land(morning, server):
    commit(morning.checkout, {"test_soup.py": TEST})
    weakened = morning.night("Weaken it", ["write", "test_soup.py", "def test_soup():\n    pass\n"])
    unticked = morning.night("Add soup", ["write", "soup", "hot"], checks=[{"text": "It reads well"}])
    failing = morning.task({"salt": "sea"}, ["false"], title="Add salt")
    above = morning.task({"pepper": "red"}, title="Add pepper", before_ids=[failing["id"]])
    good = morning.task({"tea": "green"}, title="Add tea")

    result, rows = land(server, weakened, unticked, failing, above, good)

    assert (result.returncode, "4 of 5 did not land" in result.stderr, morning.log()[0]) == (1, True, "Add tea")
    assert "only once a person accepts" in rows[weakened["id"]]["message"]
    assert "not ticked: It reads well" in rows[unticked["id"]]["message"]
    assert (rows[failing["id"]]["landing_id"] > 0, rows[above["id"]]["blocker_ids"]) == (True, [failing["id"]])


def test_options_for_one_task_and_unknown_tasks_queue_nothing(morning, server):
    one, two = morning.task({"soup": "hot"}), morning.task({"tea": "green"})

    assert "for one task" in land(server, one, two, options=("-m", "Both"))[0].stderr
    assert land(server, one, {"id": 999_999})[0].returncode == 1
    assert server.get(f"/landings?task_id={one['id']}") == []


def test_the_review_at_the_command_line(morning, server):
    task = morning.night("Add soup", ["write", "soup", "hot"], ["say", "I added soup."], checks=[{"text": "It is hot"}])

    assert "Add soup" in server.cli("morning", "list", "--format", "text").stdout
    shown = server.cli("morning", "show", str(task["id"]), "--format", "text").stdout
    assert ("I added soup." in shown, "APPROVING TICKS" in shown) == (True, True)
    assert server.cli(*shown.splitlines()[-1].split()[1:]).returncode == 0
    landed = server.cli("morning", "land", "--format", "text")

    assert (landed.returncode, "Landed." in landed.stdout, morning.log()[0]) == (0, True, "Add soup")
