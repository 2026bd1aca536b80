"""Queued landings are checked at the same time, each on top of those ahead of it."""

import subprocess

import pytest

from tests.reviews.landing.test_landing_kills import kill_everything
from tests.support.projects import Project
from tests.support.repositories import git
from tests.support.server import eventually

NO_BAD = "! grep -q bad *.txt"


class Train(Project):
    """Its check leaves a note of the files that it sees, and waits until the test lets it go on."""

    def __init__(self, server, folder, width=8, check=NO_BAD):
        self.folder = folder
        held = f'echo *.txt >> "{folder}/seen"; until test -e "{folder}/go"; do sleep 0.05; done; {check}'
        super().__init__(server, {"0.txt": "fine\n"}, [held])
        server.patch(f"/repositories/{self.id}/rules", width=width)

    def queue(self, *contents, **body):
        self.tasks = [self.task({f"{n}.txt": text}, title=f"Part {n}") for n, text in enumerate(contents, 1)]
        self.landings = [self.start("land", task, **body) for task in self.tasks]

    def seen(self, count=0):
        note = self.folder / "seen"
        eventually(lambda: note.exists() and len(note.read_text().splitlines()) >= count, 60)
        return sorted(line.replace(".txt", "").replace(" ", "") for line in note.read_text().splitlines())

    def finish(self):
        (self.folder / "go").touch()
        return [self.ended(each) for each in self.landings]

    def assert_every_commit_passes(self):
        copy = self.folder / "copy"
        git(self.folder, "clone", "--quiet", str(self.checkout), str(copy))
        for commit in git(copy, "rev-list", "--first-parent", "HEAD").split()[:-1]:
            git(copy, "checkout", "--quiet", commit)
            assert not subprocess.run(NO_BAD, shell=True, cwd=copy).returncode


@pytest.mark.parametrize(
    "method", ["squash", *(pytest.param(each, marks=pytest.mark.slow) for each in ("merge", "rebase"))]
)
def test_all_are_checked_at_once_and_none_twice(server, tmp_path, method):
    train = Train(server, tmp_path)
    train.queue("a", "b", "c", "d", method=method)

    assert train.seen(4) == ["01", "012", "0123", "01234"]
    assert "Part 1" not in train.log()
    ended = train.finish()

    assert [each["status"] for each in ended] == ["succeeded"] * 4
    assert [each for each in train.log() if each.startswith("Part")] == ["Part 4", "Part 3", "Part 2", "Part 1"]
    assert len(train.seen()) == 4
    for task, landing in zip(train.tasks, ended, strict=True):
        (check,) = [each for each in landing["steps"] if each["check_id"]]
        assert check["tree"] == git(train.checkout, "rev-parse", f"{landing['parts'][0]['result']}^{{tree}}")
        assert train.checks(task)[0]["met"]
    assert train.trials(train.tasks[2])[0]["ahead_task_ids"] == [each["id"] for each in train.tasks[:2]]
    assert "_checks" not in git(train.checkout, "worktree", "list")
    assert str(train.tasks[0]["id"]) in server.cli("landing", "ahead", train.tasks[1]["id"]).stdout


def test_a_failure_drops_its_own_task_and_only_those_behind_it_are_checked_again(server, tmp_path):
    train = Train(server, tmp_path)
    train.queue("a", "b", "bad", "d", "e")
    train.seen(5)

    ended = train.finish()

    assert [each["status"] for each in ended] == ["succeeded", "succeeded", "failed", "succeeded", "succeeded"]
    assert (ended[2]["fault"], "Combined with main, it fails" in ended[2]["error"]) == ("work", True)
    assert [each["status"] for each in ended[2]["steps"] if each["check_id"]] == ["failed"]
    seen = train.seen()
    assert (seen.count("01"), seen.count("0124"), seen.count("01245")) == (1, 1, 1)
    assert len(train.runs_of(train.tasks[1])) == len(train.trials(train.tasks[2])) == 1
    assert train.needs(train.tasks[3]) == ["remove_worktree_done_task"]
    train.assert_every_commit_passes()


@pytest.mark.slow
def test_the_first_can_fail_and_a_conflict_holds_up_nobody(server, tmp_path):
    train = Train(server, tmp_path)
    files = [{"1.txt": "bad"}, {"2.txt": "mine"}, {"2.txt": "theirs"}, {"4.txt": "d"}]
    train.tasks = [train.task(each) for each in files]
    train.landings = [train.start("land", task) for task in train.tasks]
    assert train.seen(3) == ["01", "012", "0124"]

    ended = train.finish()

    assert [each["status"] for each in ended] == ["failed", "succeeded", "failed", "succeeded"]
    assert ended[2]["parts"][0]["conflicts"] == ["2.txt"]
    train.assert_every_commit_passes()


@pytest.mark.slow
def test_work_that_fails_only_on_top_of_a_dropped_task_lands(server, tmp_path):
    train = Train(server, tmp_path, check="! { test -e 2.txt && test -e 3.txt; }")
    train.queue("a", "b", "c")
    train.seen(3)
    server.post(f"/landings/{train.landings[1]['id']}/stop")

    assert [each["status"] for each in train.finish()] == ["succeeded", "cancelled", "succeeded"]


@pytest.mark.slow
@pytest.mark.parametrize("width", [1, 2])
def test_no_more_run_at_once_than_the_width(server, tmp_path, width):
    train = Train(server, tmp_path, width)
    train.queue("a", "b", "c", "d")
    train.seen(width)
    assert [each["status"] for each in train.finish()] == ["succeeded"] * 4

    runs = [each for task in train.tasks for each in train.runs_of(task)]
    beside = [sum(each["started_at"] <= one["started_at"] < each["ended_at"] for each in runs) for one in runs]
    assert (len(runs), max(beside)) == (4, width)


@pytest.mark.slow
def test_checks_side_by_side_have_ports_of_their_own(server, tmp_path):
    train = Train(server, tmp_path, check=f'echo "$AGENTIC_PORT" >> "{tmp_path}/ports"')
    train.queue("a", "b", "c")
    train.seen(3)
    train.finish()

    assert len(set((tmp_path / "ports").read_text().split())) == 3


def test_hooks_run_for_each_and_one_that_changes_the_tree_voids_the_result(server, tmp_path):
    train = Train(server, tmp_path)
    spoil = "if git diff --cached --name-only | grep -q 3.txt; then echo bad > 3.txt; git add 3.txt; fi"
    train.hook("pre-commit", f'echo >> "{tmp_path}/hooked"; {spoil}')
    train.queue("a", "b", "c")
    train.seen(3)

    ended = train.finish()

    assert [each["status"] for each in ended] == ["succeeded", "succeeded", "failed"]
    assert [each["status"] for each in train.trials(train.tasks[2])] == ["succeeded"]
    assert (tmp_path / "hooked").read_text() == "\n" * 3
    assert len(train.runs_of(train.tasks[1])) == 1
    train.assert_every_commit_passes()


@pytest.mark.slow
def test_a_check_that_changes_a_file_is_no_pass_in_the_train_either(server, tmp_path):
    train = Train(server, tmp_path, check="if test -e 2.txt; then echo more >> 2.txt; fi")
    train.queue("a", "b")
    train.seen(2)

    assert "it changes 2.txt" in train.finish()[1]["error"]


@pytest.mark.slow
def test_landing_again_after_a_failure_runs_the_checks_again(server, tmp_path):
    train = Train(server, tmp_path, check=f'test ! -e 2.txt || test -e "{tmp_path}/mended"')
    train.queue("a", "b")
    train.seen(2)
    assert train.finish()[1]["status"] == "failed"

    (tmp_path / "mended").touch()
    train.landed(train.tasks[1])


def test_the_width_is_set_from_the_command_line_and_has_a_limit(server):
    project = Project(server)
    assert server.json("repository", "checks", project.id)["train_width"] >= 2
    assert server.json("repository", "checks", project.id, "--width", "1")["train_width"] == 1
    assert server.http.patch(f"/api/repositories/{project.id}/rules", json={"width": 65}).is_client_error


@pytest.mark.slow
def test_a_train_goes_on_after_a_power_cut(own_server, tmp_path):
    train = Train(own_server.start(), tmp_path)
    train.queue("a", "bad", "c", "d")
    train.seen(4)
    kill_everything(own_server)
    own_server.start()

    assert [each["status"] for each in train.finish()] == ["succeeded", "failed", "succeeded", "succeeded"]
    assert train.log()[:3] == ["Part 4", "Part 3", "Part 1"]
    train.assert_every_commit_passes()
    eventually(lambda: "_checks" not in git(train.checkout, "worktree", "list"))
