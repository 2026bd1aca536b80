import pytest

from tests.support.projects import waiting_for
from tests.support.repositories import git
from tests.support.server import eventually
from tests.support.workflows import agent


def meeting(folder, own, other):
    """It ends only if the other branch runs at the same time."""
    return f"touch '{folder}/{own}'; until test -e '{folder}/{other}'; do sleep 0.05; done"


@pytest.mark.slow
def test_branches_write_apart_and_are_joined_once(flows, server, tmp_path):
    steps = {
        "first": {"command": "printf '1\\n2\\n3\\n4\\n5\\n' > both.txt; rm app.py", "next": "fork"},
        "fork": {"parallel": ["left", "right", "look"], "join": "all", "next": "after"},
        "left": {
            "command": f"echo L > left.txt; sed -i.bak s/1/one/ both.txt; rm *.bak; {meeting(tmp_path, 'l', 'r')}; "
            "test ! -e right.txt"
        },
        "right": agent(
            ["shell", f"echo R > right.txt; sed -i.bak s/5/five/ both.txt; rm *.bak; {meeting(tmp_path, 'r', 'l')}"],
            next="commit",
        ),
        "commit": {"command": "test ! -e left.txt; git add -A; git commit -qm Right"},
        "look": {"command": "pwd", "writes": False},
        "after": {"command": "cat left.txt right.txt both.txt; test ! -e app.py"},
    }

    visits = flows.rest(task := flows.enrolled(steps), "done")["visits"]

    assert [each["output"].split() for each in visits if each["step"] == "after"] == [
        ["L", "R", "one", "2", "3", "4", "five"]
    ]
    assert [each["output"] for each in visits if each["step"] == "look"] == [str(flows.folder(task))]
    assert len(flows.worktrees(task)) == 1
    assert git(flows.checkout, "branch", "--list", "*fork*") == ""


@pytest.mark.slow
def test_the_first_success_wins_and_the_others_can_be_restored(flows, server, tmp_path):
    steps = {
        "fork": {"parallel": ["wrong", "slow", "right"], "join": "first"},
        "wrong": {"command": "echo wrong > answer", "next": "check-wrong"},
        "check-wrong": {"tool": "verify"},
        "slow": {"command": f"echo slow > answer; {waiting_for(tmp_path)}"},
        "right": {
            "command": f"until test -e '{tmp_path}/reached' -a -e '{tmp_path}/on'; do sleep 0.05; done; "
            "echo right > answer",
            "next": "check",
        },
        "check": {"tool": "verify"},
    }
    task = flows.enrolled(steps, "grep -q right answer")
    eventually(lambda: "check-wrong:failed" in flows.path(task))
    (tmp_path / "on").touch()

    visits = flows.rest(task, "done")["visits"]

    assert {"slow:cancelled", "check:passed", "fork:passed"} <= set(flows.path(task))
    assert (flows.folder(task) / "answer").read_text() == "right\n"
    assert not flows.checks(task)[0]["met"]  # It passed on a branch's files, not on the task's.
    loser = next(each["worktree_id"] for each in visits if each["step"] == "slow")
    saved = next(each for each in server.get(f"/tasks/{task['id']}/checkpoints") if each["worktree_id"] == loser)
    server.post(f"/checkpoints/{saved['id']}/restore")
    restored = server.get(f"/tasks/{task['id']}/worktrees/{loser}")
    assert git(restored["path"], "status", "--short", "answer") == "?? answer"
    assert [each["path"] for each in server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["files"]] == ["answer"]
    assert flows.verify(task)["status"] == "succeeded"


def test_resuming_a_failed_join_runs_only_the_branch_that_failed(flows, tmp_path):
    steps = {
        "fork": {"parallel": ["good", "flaky"], "join": "all"},
        "good": {"command": "echo once >> good.txt"},
        "flaky": {"command": f"test -e '{tmp_path}/mended'"},
    }
    task = flows.enrolled(steps)
    assert "flaky: failed" in flows.rest(task, "parked")["reason"]

    (tmp_path / "mended").touch()
    flows.act(task, "resume")

    flows.rest(task, "done")
    assert flows.path(task) == ["fork:passed", "good:passed", "flaky:failed", "flaky:passed"]
    assert (flows.folder(task) / "good.txt").read_text() == "once\n"


def test_branches_that_conflict_park_it_with_nothing_merged(flows):
    steps = {
        "fork": {"parallel": ["a", "b"], "join": "all"},
        "a": {"command": "echo a | tee a.txt > app.py"},
        "b": {"command": "echo b > app.py"},
    }
    task = flows.enrolled(steps)

    assert "“b” conflicts with the others in app.py" in flows.rest(task, "parked")["reason"]
    assert git(flows.folder(task), "status", "--short") == ""

    git(next(each["path"] for each in flows.worktrees(task) if each["branch"].endswith(".b")), "checkout", "app.py")
    flows.act(task, "resume")
    flows.rest(task, "done")
    assert (flows.folder(task) / "app.py").read_text() == "a\n"


def test_a_branch_can_fork_again_and_hold_a_gate(flows):
    steps = {
        "outer": {"parallel": ["inner", "ask"], "join": "all", "next": "after"},
        "inner": {"parallel": ["a", "b"], "join": "all"},
        "a": {"command": "echo a > a.txt"},
        "b": {"command": "echo b > b.txt"},
        "ask": {"gate": "Fine?"},
        "after": {"command": "cat a.txt b.txt"},
    }
    task = flows.enrolled(steps)

    flows.rest(task, "waiting")
    assert "inner:passed" in flows.path(task)
    flows.answer(task, "approve")

    assert flows.rest(task, "done")["visits"][-1]["output"] == "a\nb"
    assert len(flows.worktrees(task)) == 1


def test_a_stopped_fork_goes_on_with_its_branches_and_their_work(flows, tmp_path):
    steps = {
        "fork": {"parallel": ["quick", "slow"], "join": "all", "next": "after"},
        "quick": {"command": f"echo ran >> '{tmp_path}/runs'; echo Q > quick"},
        "slow": {"command": f"echo S >> slow; {waiting_for(tmp_path)}"},
        "after": {"command": "cat quick slow"},
    }
    task = flows.enrolled(steps)
    eventually(lambda: "quick:passed" in flows.path(task) and (tmp_path / "reached").exists())
    flows.act(task, "stop")
    eventually(lambda: all(each["ended_at"] for each in flows.server.get(f"/processes?task_id={task['id']}")))
    (tmp_path / "go").touch()

    flows.act(task, "resume")

    assert flows.rest(task, "done")["visits"][-1]["output"].split() == ["Q", "S", "S"]
    assert ((tmp_path / "runs").read_text(), len(flows.worktrees(task))) == ("ran\n", 1)


def test_a_branch_that_only_verifies_meets_the_checks(flows):
    steps = {"fork": {"parallel": ["lint", "test"], "join": "all"}, "lint": {"command": "true", "writes": False}}
    task = flows.enrolled(steps | {"test": {"tool": "verify"}}, "true")

    flows.rest(task, "done")

    assert [each["met"] for each in flows.checks(task)] == [True]
