"""A home on PostgreSQL with Redis, two web processes, and two workers that have folders of their own."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.signing import Signer

from agents.hosts.home_client import PATH, SALT, TOKEN_HEADER
from tests.support.hosts import Away, drain_home, without
from tests.support.postgres import free_port
from tests.support.programs import require_program
from tests.support.repositories import commit, git
from tests.support.server import Server, eventually
from tests.support.stacks import Stacks
from tests.support.workflows import Flows

WHERE = ["shell", "echo $WHERE"]


@pytest.fixture(scope="module")
def redis_url():
    port = free_port()
    command = [require_program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        yield f"redis://127.0.0.1:{port}/0"
        redis.terminate()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, redis_url):
    folder = tmp_path_factory.mktemp("hosts")
    env = {"AGENTIC_QUEUE_URL": redis_url, "AGENTIC_JOB_RETRIES": "3", "WHERE": "home"}
    with Server(folder, env, postgres=True) as home:
        home.start("--web", "2").add_scripted_agent(id="scripted", is_default=True)
        options = {"AGENTIC_WORKER_CONCURRENCY": "2", "within": without(home.data)}
        with (
            Away(folder / "a", home, "a", **options).launch() as a,
            Away(folder / "b", home, "b", **options).launch() as b,
        ):
            home.hosts = {"a": a.ready(), "b": b.ready()}
            drain_home(home)
            yield home
    assert not [each.log.read_text() for each in (home, a, b) if "Traceback" in each.log.read_text()]


@pytest.fixture
def flows(cluster):
    yield Flows(cluster)
    for host in cluster.hosts.values():
        cluster.post(f"/hosts/{host.row()['id']}/resume")


def host_of(server, run):
    return server.hosts[eventually(lambda: server.said(run)).split()[0]]


def test_a_task_is_worked_on_and_verified_elsewhere_and_lands_at_the_home(cluster, flows):
    (flows.checkout / ".git/info/exclude").write_text("mine.key\n")
    (flows.checkout / "mine.key").write_text("KEY=1\n")
    cluster.patch(
        f"/repositories/{flows.id}/recipe", copy_files="mine.key", setup="mkdir -p build; echo $WHERE > build/by"
    )
    task = flows.new('test -f new.txt && test "$(cat build/by)" = "$WHERE" && echo "checked on $WHERE"')
    work = "cat mine.key; echo 1 > a.txt; git add --all; git commit -qm Mine"
    steps = [WHERE, ["shell", work], ["write", "new.txt", "New\n"], ["shell", "agentic comment add . Hello >&2"]]

    run = cluster.ended(cluster.prompt(task, *steps, ["recall"]))

    host, folder = host_of(cluster, run), flows.folder(task)
    assert (run["status"], [each["path"] for each in run["changed_files"]]) == ("succeeded", ["a.txt", "new.txt"])
    assert (git(folder, "log", "-1", "--format=%s"), git(folder, "status", "--short")) == ("Mine", "?? new.txt")
    assert ("KEY=1" in cluster.said(run), "/a/Zo" in cluster.said(run) or "/b/Zo" in cluster.said(run)) == (True, True)
    assert cluster.get(f"/tasks/{task['id']}/comments")[0]["actor"] == "agent"
    assert "+New" in cluster.cli("task", "diff", task["id"], "--patch").stdout
    cluster.json("task", "verify", task["id"])
    check = cluster.get(f"/processes?task_id={task['id']}&kind=check")[0]
    assert cluster.process_of(check)["log"] == f"checked on {host.name}\n"
    assert eventually(lambda: flows.id in host.row()["repository_ids"])
    cluster.json("task", "land", task["id"])
    assert git(flows.checkout, "show", "main:new.txt") == "New"


@pytest.mark.slow
def test_work_goes_where_there_is_room_and_then_where_its_worktree_is(cluster, flows, tmp_path):
    tasks = [flows.new() for _each in range(5)]

    runs = [cluster.prompt(task, WHERE, ["wait_for", str(tmp_path / "go")]) for task in tasks]

    first = [host_of(cluster, run).name for run in runs[:4]]
    assert (sorted(first), cluster.run(runs[4])["waiting_for"]) == (["a", "a", "b", "b"], "slot")
    (tmp_path / "go").touch()
    assert {cluster.ended(run)["status"] for run in runs} == {"succeeded"}
    again = [cluster.prompt(task, WHERE) for task in reversed(tasks[:4])]
    assert [host_of(cluster, cluster.ended(run)).name for run in again] == first[::-1]


@pytest.mark.slow
def test_edits_at_the_home_reach_the_copy_and_none_is_lost_to_a_turn(cluster, flows, tmp_path):
    task = flows.new("true")
    cluster.ended(cluster.prompt(task, ["write", "one.txt", "1\n"]))
    (folder := flows.folder(task)).joinpath("one.txt").write_text("Edited\n")

    def turn_beside(name, agents, mine):
        run = cluster.prompt(
            task, ["shell", "cat one.txt"], ["wait_for", str(tmp_path / name)], ["write", agents, name]
        )
        eventually(lambda: cluster.said(run))
        for each in (mine, f"{name}.mine"):
            (folder / each).write_text("Mine")
        if name == "joined":
            assert "verify after its turn" in cluster.cli("task", "verify", task["id"]).stdout
        (tmp_path / name).touch()
        return cluster.ended(run)

    assert cluster.said(turn_beside("joined", "theirs.txt", "mine.txt")).startswith("Edited")
    assert [(folder / name).read_text() for name in ("theirs.txt", "mine.txt")] == ["joined", "Mine"]
    turn_beside("clashing", "both.txt", "both.txt")
    kept = next(each for each in cluster.get(f"/tasks/{task['id']}/checkpoints") if each["reason"] == "before_arrival")
    assert [(folder / name).read_text() for name in ("both.txt", "clashing.mine")] == ["clashing", "Mine"]
    git(folder, "commit", "--allow-empty", "-m", "No merge is under way")
    assert len(git(folder, "log", "-1", "--format=%P").split()) == 1
    cluster.json("checkpoint", "restore", kept["id"])
    assert cluster.said(cluster.ended(cluster.prompt(task, ["shell", "cat both.txt"]))) == "Mine"


def test_a_sandbox_on_another_host_commits_and_sees_no_shared_secret(cluster, flows):
    require_program("bwrap")
    cluster.patch(f"/repositories/{flows.id}/recipe", sandbox="bubblewrap")
    harness = cluster.add_scripted_agent(env={"SCRIPTED_HOST_SESSIONS": "/tmp"})
    pry = 'env | grep -c -e SHARED_SECRET -e DATABASE_URL; ls "$HOME/.agentic/host-id" 2>/dev/null'
    task = flows.new(f'test -f a.txt && test "$({pry})" = 0')

    work = "echo 1 > a.txt; git add a.txt; git commit -qm Confined"
    run = cluster.ended(cluster.prompt(task, WHERE, ["shell", work], ["shell", pry], harness_id=harness))

    assert (run["error"], cluster.said(run).split()[1:]) == ("", ["0"]), cluster.said(run)
    assert git(flows.folder(task), "log", "-1", "--format=%s") == "Confined"
    cluster.json("task", "verify", task["id"])


def test_a_copy_s_setup_runs_in_the_sandbox_since_an_agent_may_have_written_it(cluster, flows):
    require_program("bwrap")
    setup = 'test -e "$HOME/.agentic/host-id" && echo free > place.log || echo confined > place.log'
    (flows.checkout / ".git/info/exclude").write_text("*.log\n")
    cluster.patch(f"/repositories/{flows.id}/recipe", sandbox="bubblewrap", setup=setup)
    harness = cluster.add_scripted_agent(env={"SCRIPTED_HOST_SESSIONS": "/tmp"})
    task = flows.new()
    first = host_of(cluster, cluster.ended(cluster.prompt(task, WHERE, harness_id=harness)))
    first.act("drain")

    run = cluster.ended(cluster.prompt(task, WHERE, ["shell", "cat place.log"], harness_id=harness))

    assert (host_of(cluster, run) is first, cluster.said(run).split()[1]) == (False, "confined")


def test_a_stacked_task_s_copy_has_the_branch_below_it(cluster, flows):
    below, above = flows.task(), flows.new()
    commit(below["path"], {"a.py": "A"})
    cluster.post(f"/tasks/{above['id']}/worktrees", base=(base := below["worktree"]["branch"]))

    run = cluster.ended(cluster.prompt(above, WHERE, ["shell", f"git show {base}:a.py"]))

    assert (host_of(cluster, run).name in "ab", cluster.said(run).split()[1]) == (True, "A")


@pytest.mark.slow
def test_an_agent_on_another_host_merges_the_reworked_task_below_its_own(cluster):
    stacks = Stacks(cluster)
    first = stacks.add("First", {"a.txt": "one\n"})
    second = stacks.add("Second", {"a.txt": "one\ntwo\n"}, first)
    stacks.fly()
    stacks.waits(first, second)
    cluster.post("/autopilot/stop")
    stacks.will(first, {"a.txt": "ONE\n"})
    stacks.will(second, {"a.txt": "ONE\ntwo\n"})

    stacks.answer(first, "reject")

    stacks.holds(second, "a.txt", "ONE\ntwo\n")
    stacks.waits(first, second)
    assert (stacks.turns(first, second), stacks.diff(second)) == ([2, 2], ["a.txt"])


def test_a_check_goes_to_a_draining_host_while_the_agent_works_there(cluster, flows, tmp_path):
    task = flows.new("echo $WHERE")
    run = cluster.prompt(task, WHERE, ["wait_for", str(tmp_path / "go")])
    (host := host_of(cluster, run)).act("drain")

    def place_of_a_check():
        cluster.json("task", "verify", task["id"])
        return cluster.process_of(cluster.get(f"/processes?task_id={task['id']}&kind=check")[0])["log"].strip()

    assert place_of_a_check() == host.name
    (tmp_path / "go").touch()
    cluster.ended(run)
    assert place_of_a_check() == "home"


def test_an_agent_that_leaves_its_branch_or_makes_a_repository_loses_and_proves_nothing(cluster, flows):
    task = flows.new("test -f lib/x")
    work = "echo 1 > a.txt; git add a.txt; git commit -qm Kept; git checkout -q --detach main"

    cluster.ended(cluster.prompt(task, ["shell", f"{work}; git init -q lib; touch lib/x; echo Done"]))

    folder, branch = flows.folder(task), flows.worktrees(task)[0]["branch"]
    assert (git(folder, "branch", "--show-current"), git(folder, "log", "-1", "--format=%s", branch)) == ("", "Kept")
    cluster.ended(cluster.prompt(task, ["shell", f"git checkout -q {branch}; echo Back"]))
    assert (git(folder, "branch", "--show-current"), (folder / "a.txt").exists()) == (branch, True)
    assert cluster.cli("task", "verify", task["id"]).returncode == 1
    assert "lib/ is a repository of its own" in cluster.get(f"/processes?task_id={task['id']}&kind=check")[0]["error"]


def test_an_answer_that_came_during_a_turn_is_the_next_prompt(cluster, flows, tmp_path):
    task = flows.new()
    run = cluster.prompt(task, ["shell", "agentic ask Tea? --no-wait; echo Asked"], ["wait_for", str(tmp_path / "go")])
    eventually(lambda: "Asked" in cluster.said(run))
    cluster.post(f"/gates/{cluster.gate(task)['id']}/approve", note="Oolong")

    (tmp_path / "go").touch()

    assert "Oolong" in cluster.ended(eventually(lambda: flows.runs(task)[1:])[0])["prompt"]


@pytest.mark.slow
def test_a_pass_on_another_host_rests_on_no_hidden_file_and_no_old_build(cluster, flows):
    cluster.patch(f"/repositories/{flows.id}/recipe", setup="mkdir -p build; cp app.py build/made")
    task = flows.new("grep -x new build/made || test -e build/hidden")
    cluster.ended(cluster.prompt(task, ["write", "app.py", "new\n"]))
    assert flows.verify(task)["status"] == "succeeded"

    cluster.ended(cluster.prompt(task, ["write", "app.py", "broken\n"], ["write", "build/hidden", ""]))

    assert flows.verify(task)["status"] == "failed"


def test_a_check_that_changes_the_copy_is_stale(cluster, flows):
    task = flows.new("date +%N > stamp.txt")
    cluster.ended(cluster.prompt(task, WHERE))

    assert "changed while the checks ran (stamp.txt)" in cluster.cli("task", "verify", task["id"]).stderr


def test_draining_moves_a_run_with_its_work_and_holds_others_back(cluster, flows, tmp_path):
    first = [["shell", "echo half > half.txt; echo $WHERE"], ["wait_for", str(tmp_path / "never")]]
    run = cluster.prompt(flows.new(), ["once", str(tmp_path / "once"), first], ["shell", "echo $WHERE; cat half.txt"])
    drained = host_of(cluster, run)
    (other,) = set(cluster.hosts.values()) - {drained}

    assert drained.act("drain", "--now")["state"] == "draining"

    assert (cluster.ended(run)["status"], cluster.said(run).split()) == (
        "succeeded",
        [drained.name, other.name, "half"],
    )
    assert (drained.row()["state"], other.act("drain")["state"]) == ("drained", "drained")
    assert "Drained, so it can be stopped" in cluster.http.get("/queue").text
    waiting = cluster.prompt(flows.new(), WHERE)
    assert cluster.run(waiting)["waiting_for"] == "host"
    drained.act("resume")
    assert host_of(cluster, waiting) is drained


def test_what_a_copy_could_not_do_stays_at_the_home(cluster, flows):
    two = flows.new(repository_ids=[flows.id, cluster.new_repository()[1]])
    with_submodules = Flows(cluster, {".gitmodules": "\n"}).new()

    runs = [cluster.prompt(task, WHERE) for task in (two, with_submodules, flows.new(repository_ids=[]))]

    assert [cluster.said(cluster.ended(run)) for run in runs] == ["home\n"] * 3


def test_a_host_clones_from_the_remote_and_says_why_its_setup_failed(cluster, flows, tmp_path):
    git(tmp_path, "clone", "--bare", str(flows.checkout), "remote.git")
    git(tmp_path / "remote.git", "branch", "only-there")
    cluster.sql("UPDATE tasks_repository SET remote_url = ? WHERE id = ?", str(tmp_path / "remote.git"), flows.id)
    cluster.patch(f"/repositories/{flows.id}/recipe", setup='git branch --list "only*"; test $WHERE = home')

    run = cluster.ended(cluster.prompt(flows.new(), WHERE))

    assert (run["status"], "drain the host" in run["error"], run["error"].split()[-1]) == ("failed", True, "only-there")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"AGENTIC_SHARED_SECRET": "a guess"}, "is not that of the database’s home"),
        ({"AGENTIC_SHARED_SECRET": ""}, "home is another data folder"),
        ({"AGENTIC_HOST_NAME": "a"}, "Another host is called a"),
    ],
)
def test_a_worker_that_cannot_join_says_why(cluster, tmp_path, env, cause):
    result = Away(tmp_path / "c", cluster, "c").cli("worker", env=env)

    assert (result.returncode, cause in result.stderr, len(result.stderr.splitlines())) == (1, True, 1), result.stderr


def test_a_host_with_a_wrong_clock_does_not_join(cluster, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import time\ntime.time = lambda true=time.time: true() + 600\n")

    result = Away(tmp_path / "c", cluster, "c").cli("worker", env={"PYTHONPATH": str(tmp_path)})

    assert (result.returncode, bool(re.search(r"clock is (59\d|600) s off", result.stderr))) == (1, True), result.stderr


def test_a_copy_of_the_home_s_folder_cannot_serve_beside_it(cluster, tmp_path):
    twin = Server(tmp_path, {"AGENTIC_DATABASE_URL": cluster.env["AGENTIC_DATABASE_URL"]}, postgres=False)
    twin.data.mkdir()
    shutil.copy(cluster.data / "secret-key", twin.data)

    result = twin.cli("serve", "--port", "0", env={"AGENTIC_HOST_NAME": "twin"})

    assert (result.returncode, "home is another data folder" in result.stderr) == (1, True), result.stderr


def test_an_agent_that_only_one_host_has_is_offered_and_runs_there(cluster, flows):
    program = cluster.hosts["b"].home / "only-here"
    program.symlink_to(sys.executable)
    harness = cluster.add_scripted_agent(command="~/only-here")
    eventually(lambda: harness in cluster.hosts["b"].row()["harnesses"])

    runs = [cluster.prompt(task := flows.new(), WHERE, harness_id=harness) for _each in range(2)]

    assert [cluster.said(cluster.ended(run)) for run in runs] == ["b\n"] * 2
    option = re.search(f'<option value="{harness}"[^>]*>', cluster.http.get(f"/task/{task['id']}").text)[0]
    assert "disabled" not in option


def test_a_draining_home_takes_a_new_agent_s_run_only_if_no_other_host_has_that_agent(cluster, flows):
    (cluster.home / "only-home").symlink_to(sys.executable)
    tasks = {sys.executable: flows.task(), "~/only-home": flows.task()}

    runs = [
        cluster.prompt(task, WHERE, harness_id=cluster.add_scripted_agent(command=command))
        for command, task in tasks.items()
    ]

    assert [cluster.said(cluster.ended(run)) == "home\n" for run in runs] == [False, True]


def test_the_doctor_counts_the_connections_of_all_hosts(cluster):
    findings = {each["name"]: each["detail"] for each in cluster.get("/doctor")}

    assert findings["PostgreSQL"] == "It allows 300 connections, and up to 63 are needed."


def test_a_job_s_token_ends_with_its_attempt(cluster, flows, settings):
    run = cluster.prompt(flows.new(), WHERE, ["hang"])
    host_of(cluster, run)

    def status(attempt, key=cluster.cli("host", "secret").stdout.strip()):  # noqa: B008
        token = Signer(key=key, salt=SALT).sign(f"run-{run['id']}-{attempt}")
        return cluster.http.post(f"{PATH}?verb=files", headers={TOKEN_HEADER: token}).status_code

    assert [status(1), status(2), status(1, "another key")] == [200, 401, 401]
    cluster.post(f"/runs/{run['id']}/cancel")
    assert (cluster.ended(run)["status"], status(1)) == ("cancelled", 401)


@pytest.mark.slow
def test_after_a_power_cut_the_run_goes_on_elsewhere_and_the_rest_is_kept(cluster, flows, tmp_path):
    task = flows.new()
    first = [["shell", "echo sent > sent.txt; echo $WHERE"], ["hang"]]
    run = cluster.prompt(task, ["once", str(tmp_path / "once"), first], ["shell", "echo $WHERE; cat sent.txt"])
    lost = host_of(cluster, run)
    eventually((flows.folder(task) / "sent.txt").exists)
    lost.power_off()
    next(lost.data.glob(f"worktrees/*/{flows.folder(task).name}")).joinpath("unsent.txt").write_text("Late\n")

    assert (cluster.ended(run)["status"], cluster.said(run).split()[2:]) == ("succeeded", ["sent"])
    assert f"The worker on {lost.name} was lost" in str(cluster.events(run))
    eventually(lambda: lost.row()["state"] == "gone")
    cluster.hosts[cluster.said(run).split()[1]].act("drain")
    lost.launch().ready()
    assert cluster.said(cluster.ended(cluster.prompt(task, ["shell", "ls *sent.txt"]))) == "sent.txt\n"
    kept = next(each for each in cluster.get(f"/tasks/{task['id']}/checkpoints") if each["reason"] == "left_on_host")
    cluster.json("checkpoint", "restore", kept["id"])
    assert Path(flows.folder(task), "unsent.txt").read_text() == "Late\n"


@pytest.mark.slow
def test_a_copy_is_torn_down_and_deleted_as_its_worktree_is_and_a_stopped_host_is_removed(cluster, flows, tmp_path):
    cluster.patch(f"/repositories/{flows.id}/recipe", teardown=f"echo $WHERE >> '{tmp_path}/torn'")
    task = flows.new()
    host = host_of(cluster, cluster.ended(cluster.prompt(task, WHERE)))
    worktree = flows.worktrees(task)[0]["id"]
    copy = host.data / "worktrees" / str(worktree)
    assert "has stopped" in cluster.cli("host", "remove", host.row()["id"]).stderr
    host.stop()
    assert (cluster.cli("host", "remove", host.row()["id"]).returncode, host.row()) == (0, None)
    cluster.cli("worktree", "remove", task["id"], worktree)
    eventually(lambda: cluster.get(f"/tasks/{task['id']}/worktrees")[0]["status"] == "removed")

    host.launch().ready()  # A worker tidies up when it starts, and then once a minute.

    eventually(lambda: (tmp_path / "torn").read_text().split() == ["home", host.name])
    assert copy.is_dir()
    host.stop()
    cluster.sql("UPDATE agents_worktree SET removed_at = removed_at - interval '15 days' WHERE id = ?", worktree)
    host.launch().ready()
    eventually(lambda: not copy.exists())
    assert (tmp_path / "torn").read_text().split() == ["home", host.name]
