import json
import os

import pytest

from tests.support.projects import Project, waiting_for
from tests.support.repositories import commit, git, write
from tests.support.server import eventually, is_running

PRICES = {"prices.sh": "price() { echo 3; }\n", "tests/price.sh": '. ./prices.sh; test "$(price)" = 3\n'}
EVERY_TEST = 'for each in tests/*; do sh "$each"; done'


def test_landing_commits_pending_work_advances_the_branch_and_closes_the_task(server, project):
    task = project.task({"menu.txt": "café\n"}, ["cat menu.txt newer.txt"], title="Add “$(the)” menu")
    after = server.post("/tasks", title="Next", before_ids=[task["id"]])
    commit(project.checkout, {"newer.txt": "new\n"}, "Newer")

    landing = server.json("task", "land", task["id"])

    assert project.log("%s by %an")[:2] == ["Add “$(the)” menu by Dev", "Newer by Test"]
    assert landing["steps"][-1]["output"] == "café\nnew\n"
    assert landing["steps"][-1]["tree"] == git(project.checkout, "rev-parse", "main^{tree}")
    assert (project.checkout / "menu.txt").read_text() == "café\n"
    assert [git(each, "status", "--porcelain") for each in (project.checkout, task["path"])] == ["", ""]
    assert [project.status(each) for each in (task, after)] == ["done", "open"]
    assert project.checks(task)[0]["met"]
    assert len(git(project.checkout, "worktree", "list").splitlines()) == 2


def test_of_two_tasks_that_pass_alone_and_fail_together_only_the_first_lands(server):
    project = Project(server, PRICES, [EVERY_TEST])
    renames = project.task(
        {name: text.replace("price(", "cost(").replace("(price", "(cost") for name, text in PRICES.items()}
    )
    calls = project.task({"tests/twice.sh": ". ./prices.sh; price\n"})
    assert [project.verify(each)["status"] for each in (renames, calls)] == ["succeeded"] * 2
    assert server.get(f"/conflicts?task_id={calls['id']}") == []
    shown = server.get(f"/tasks/{renames['id']}/test-changes")["fingerprint"]

    first, second = map(project.ended, [project.start("land", renames, accept=shown), project.start("land", calls)])

    assert (first["status"], second["status"]) == ("succeeded", "failed")
    assert "Combined with main, it fails" in second["error"]
    assert git(project.checkout, "rev-parse", "main") == first["parts"][0]["result"]
    assert [project.status(each) for each in (renames, calls)] == ["done", "in_review"]
    assert not (project.checkout / "tests/twice.sh").exists()
    assert "price: not found" in server.json("landing", "fix", second["id"])["prompt"]


@pytest.mark.parametrize(
    ("method", "history"),
    [
        ("squash", ["The rest", "Newer"]),
        ("rebase", ["The rest", "First half", "Newer"]),
        ("merge", ["Merge branch '{branch}'", "The rest", "First half", "Newer"]),
    ],
)
def test_each_method_gives_its_history_and_the_same_files(server, project, method, history):
    server.patch(f"/repositories/{project.id}/rules", method=method)
    task = project.task()
    commit(task["path"], {"one": "1"}, "First half")
    write(task["path"], {"two": "2"})
    commit(project.checkout, {"newer": ""}, "Newer")

    project.landed(task, message="The rest")

    assert project.log() == [*(each.format(**task["worktree"]) for each in history), "Start"]
    assert {"one", "two", "newer"} < set(os.listdir(project.checkout))
    assert server.get(f"/tasks/{task['id']}/diff")["worktrees"][0]["files"] == []


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_conflict_changes_nothing_and_can_go_to_the_agent(server, project, method):
    task = project.task({"app.py": "mine\n"})
    commit(project.checkout, {"app.py": "theirs\n"})
    before = project.state(), git(task["path"], "status", "--porcelain")

    result = server.cli("task", "land", task["id"], "--method", method)

    assert (result.returncode, "It conflicts with main in app.py." in result.stderr) == (1, True)
    assert (project.state(), git(task["path"], "status", "--porcelain")) == before
    assert project.needs(task) == ["failed_landing"]
    run = server.post(f"/landings/{json.loads(result.stdout)['id']}/fix")
    assert "app.py" in server.ended(run)["prompt"]


def test_the_user_s_own_edits_survive_staged_or_not(project):
    task = project.task({"app.py": "landed\n"})
    write(project.checkout, {"README.md": "staged\n", "notes.txt": "untracked\n"})
    git(project.checkout, "add", "README.md")
    write(project.checkout, {"README.md": "staged\nand more\n"})
    before = project.state()[1:3]

    project.landed(task)

    assert project.state()[1:3] == before
    assert git(project.checkout, "status", "--porcelain") == "MM README.md\n?? notes.txt"
    assert (project.checkout / "app.py").read_text() == "landed\n"


def test_a_base_that_is_not_checked_out_moves_alone(project):
    task = project.task({"app.py": "landed\n"})
    git(project.checkout, "switch", "-c", "mine")
    write(project.checkout, {"app.py": "my edit\n"})

    project.landed(task)

    assert git(project.checkout, "show", "main:app.py") == "landed"
    assert (project.checkout / "app.py").read_text() == "my edit\n"


def staged_and_undone(checkout):
    write(checkout, {"app.py": "only in the index\n"})
    git(checkout, "add", "app.py")
    write(checkout, {"app.py": "print('hi')\n"})


def ignored_in_the_way(checkout):
    write(checkout, {"new.txt": "mine\n", ".git/info/exclude": "new.txt\n"})


def in_mid(operation):
    def start(checkout):
        git(checkout, "branch", "side")
        commit(checkout, {"README.md": "ours\n"})
        git(checkout, "switch", "side")
        commit(checkout, {"README.md": "theirs\n"})
        git(checkout, "switch", "main")
        git(checkout, operation, "side", check=False)

    return start


def without_main(checkout):
    git(checkout, "branch", "--move", "trunk")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda checkout: write(checkout, {"app.py": "mine\n"}), "overlap it (app.py)"),
        (lambda checkout: write(checkout, {"new.txt": "mine\n"}), "overlap it (new.txt)"),
        (lambda checkout: write(checkout, {"new.txt/inside": "mine\n"}), "overlap it (new.txt"),
        (staged_and_undone, "overlap it (app.py)"),
        (ignored_in_the_way, "overlap it (new.txt)"),
        (in_mid("merge"), "in the middle of a merge"),
        (in_mid("rebase"), "in the middle of a rebase"),
        (in_mid("cherry-pick"), "in the middle of a cherry-pick"),
        (without_main, "main"),
        (lambda checkout: git(checkout, "config", "--remove-section", "user"), "user.name and user.email"),
    ],
    ids=["edit", "untracked", "folder", "staged", "ignored", "merge", "rebase", "pick", "no base", "no identity"],
)
def test_what_is_in_the_way_is_named_and_the_repository_stays_as_it_was(server, project, spoil, cause):
    task = project.task({"app.py": "landed\n", "new.txt": "landed\n"})
    git(task["path"], "add", "--all")
    spoil(project.checkout)
    before = project.state()

    result = server.cli("task", "land", task["id"])

    assert (result.returncode, cause in result.stderr) == (1, True), result.stderr
    assert project.state() == before
    assert project.status(task) != "done"


def test_a_deleted_branch_of_the_task_is_named(project):
    task = project.task({"app.py": "landed\n"})
    git(project.checkout, "update-ref", "-d", f"refs/heads/{task['worktree']['branch']}")

    assert "was deleted" in project.refusal("land", task)


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (lambda project, task: commit(project.checkout, {"other": ""}), "main moved while the checks ran"),
        (lambda project, task: write(project.checkout, {"app.py": "mine\n"}), "overlap"),
        (lambda project, task: write(task["path"], {"more": ""}), "changed since you approved it"),
        (lambda project, task: project.start("checks", task, command="false"), "checks were changed"),
        (lambda project, task: project.server.patch(f"/tasks/{task['id']}", status="cancelled"), "already closed"),
    ],
    ids=["base", "checkout", "work", "checks", "cancelled"],
)
def test_what_changes_during_the_checks_stops_it(project, tmp_path, meanwhile, cause):
    task = project.task({"app.py": "landed\n"}, [waiting_for(tmp_path)])
    landing = project.start("land", task)
    eventually((tmp_path / "reached").exists)

    meanwhile(project, task)
    before = project.state()[:4]
    (tmp_path / "go").touch()

    assert cause in project.ended(landing)["error"]
    assert project.state()[:4] == before


def test_a_check_that_hangs_is_ended_at_its_time_limit(server, project, tmp_path):
    task = project.task({"app.py": "landed\n"}, [f"trap '' TERM; echo $$ > '{tmp_path}/pid'; sleep 1000"])
    before = project.state()

    server.patch("/settings", check_timeout="2")
    try:
        landing = project.land(task)
    finally:
        server.call("DELETE", "/settings/check_timeout")

    assert "time limit of 2 s" in landing["steps"][-1]["error"]
    assert (landing["status"], project.state()) == ("failed", before)
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_landings_queue_per_repository_and_can_be_stopped(server, project, tmp_path):
    slow = project.start("land", project.task({"slow": ""}, [waiting_for(tmp_path)]))
    behind = project.start("land", project.task({"behind": ""}, title="Behind"))
    eventually((tmp_path / "reached").exists)

    elsewhere = Project(server)
    elsewhere.landed(elsewhere.task({"free": ""}))
    assert server.get(f"/landings/{behind['id']}")["status"] == "queued"
    server.json("landing", "stop", slow["id"])

    assert [project.ended(each)["status"] for each in (slow, behind)] == ["cancelled", "succeeded"]
    assert project.log() == ["Behind", "Start"]


def test_the_repository_s_hooks_apply_and_nothing_is_pushed(project, tmp_path):
    git(tmp_path, "clone", "--bare", project.checkout, "origin")
    git(project.checkout, "remote", "add", "origin", tmp_path / "origin")
    project.hook("pre-commit", "! git diff --cached | grep TODO")
    project.hook("commit-msg", 'printf "\\nSeen-by: hook\\n" >> "$1"')
    project.hook("post-merge", f'git rev-parse HEAD > "{tmp_path}/merged"')
    task = project.task({"app.py": "TODO\n"})

    refused = project.land(task)
    assert ("hooks" in refused["error"], "+TODO" in refused["steps"][-1]["output"]) == (True, True)
    write(task["path"], {"app.py": "done\n"})
    project.landed(task)

    assert "Seen-by: hook" in project.log("%B")
    assert (tmp_path / "merged").read_text().strip() == project.log("%H")[0]
    assert git(tmp_path / "origin", "log", "--format=%s", "main") == "Start"


def test_the_checks_run_on_what_a_hook_made_of_it(project):
    project.hook("pre-commit", "echo spoiled > app.py; git add app.py")

    assert "it fails" in project.land(project.task({"app.py": "fine\n"}, ["grep fine app.py"]))["error"]


def test_the_work_cannot_bring_its_own_hooks(server, tmp_path):
    project = Project(server, {".hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (project.checkout / ".hooks/pre-commit").chmod(0o755)
    git(project.checkout, "commit", "--all", "--message", "Hook")
    git(project.checkout, "config", "core.hooksPath", ".hooks")

    assert "hooks" in project.land(project.task({".hooks/pre-commit": "#!/bin/sh\nexit 0\n"}))["error"]


def test_the_scratch_worktree_is_set_up_like_any_other(server, project):
    write(project.checkout, {".env": "KEY=1\n"})
    task = project.task({"app.py": "landed\n"}, ["cat .env build/tool"])
    server.patch(
        f"/repositories/{project.id}/recipe", copy_files=".env", setup="mkdir -p build; echo tool > build/tool"
    )

    assert project.landed(task)["steps"][-1]["output"] == "KEY=1\ntool\n"


def test_no_repository_moves_until_all_have_passed(server, project):
    other = Project(server, checks=["test ! -e bad"])
    task = project.task({"one": ""}, repository_ids=[project.id, other.id])
    second = server.post(f"/tasks/{task['id']}/worktrees", repository_id=other.id)["path"]
    write(task["path"].joinpath(second), {"two": "", "bad": ""})

    assert project.land(task)["status"] == "failed"
    assert project.log() == other.log() == ["Start"]
    os.remove(f"{second}/bad")
    project.landed(task)
    assert project.log() == other.log() == ["Fix the menu", "Start"]


def test_work_that_is_not_ready_is_refused_at_once(server, project, tmp_path):
    task = project.task()
    assert "nothing to land" in project.refusal("land", task)
    write(task["path"], {"one": ""})
    shown = server.get(f"/tasks/{task['id']}/diff")["fingerprint"]
    write(task["path"], {"two": ""})
    assert "have changed since" in project.refusal("land", task, expected=shown)

    run = server.prompt(task, ["wait_for", str(tmp_path / "go")])
    assert "An agent is working" in project.refusal("land", task)
    (tmp_path / "go").touch()
    server.ended(run)

    project.start("checks", task, text="Looks right")
    assert "not met: Looks right" in project.refusal("land", task)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.slow_but_for_the_first
def test_revert_undoes_just_that_with_a_new_commit_and_it_can_land_again(server, project, method):
    task = project.task()
    commit(task["path"], {"one": "1"})
    write(task["path"], {"two": "2"})
    project.landed(task, method=method)
    later = commit(project.checkout, {"later": ""})

    server.json("task", "revert", task["id"])

    assert (project.log()[0], project.log("%H")[1]) == ('Revert "Fix the menu"', later)
    assert {"one", "two", "later"} & set(os.listdir(project.checkout)) == {"later"}
    assert (project.status(task) != "done", project.changes(task)[0]["status"]) == (True, "reverted")
    assert "has been reverted" in project.refusal("revert", task)

    project.landed(task, method=method)
    assert {"one", "two", "later"} < set(os.listdir(project.checkout))
    assert [each["status"] for each in project.changes(task)] == ["accepted", "reverted"]


def test_a_revert_that_conflicts_changes_nothing(server, project):
    project.landed(task := project.task({"app.py": "landed\n"}))
    commit(project.checkout, {"app.py": "built on it\n"})
    before = project.state()

    assert "conflicts with main in app.py" in project.ended(project.start("revert", task))["error"]
    assert (project.state(), project.status(task)) == (before, "done")
