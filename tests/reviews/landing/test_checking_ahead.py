"""Work that waits for approval is checked in its likely order, and approving it in that order runs no check."""

import pytest

from tests.support.repositories import commit, git, write
from tests.support.server import Server, eventually, script
from tests.support.workflows import Flows

ONE_SEAT_EACH = 'test -z "$(cat *.seat | sort | uniq -d)"'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("ahead")) as server:
        server.env["AGENTIC_CHECK_AHEAD"] = "always"
        server.start().add_scripted_agent(is_default=True)
        yield server


class Evening(Flows):
    def __init__(self, server, **files):
        super().__init__(server, {"0.seat": "0\n", ".gitignore": ".env\n"} | files, [ONE_SEAT_EACH])

    def waiting(self, *steps):
        """A task that the shipped workflow has brought to its gate."""
        task = self.new(description=script(*steps, ["say", "Done"]), workflow="quick-fix")
        self.rest(task, "waiting")
        return task

    def seated(self, number):
        return self.waiting(["write", f"{number}.seat", f"{number}\n"])

    def checked(self, task, count=1):
        def passes():
            return [each for each in self.trials(task) if each["status"] == "succeeded"]

        return eventually(lambda: passes()[count - 1 :], 60)[0]

    def approve(self, *tasks):
        """Return how many checks the landings ran."""
        before = sum(len(self.runs_of(each)) for each in tasks)
        for task in tasks:
            self.answer(task, "approve")
        for task in tasks:
            self.rest(task, "done")
        return sum(len(self.runs_of(each)) for each in tasks) - before


@pytest.mark.slow
def test_approving_in_order_runs_no_check(server):
    evening = Evening(server)
    tasks = [evening.seated(number) for number in range(1, 6)]
    assert evening.checked(tasks[-1])["ahead_task_ids"] == [each["id"] for each in tasks[:-1]]
    assert "It has passed ahead of its landing." in server.http.get(f"/task/{tasks[1]['id']}?tab=checks").text
    assert all(evening.checks(each)[0]["met"] for each in tasks)

    assert evening.approve(*tasks) == 0
    assert git(evening.checkout, "ls-files", "*.seat").count("seat") == 6


@pytest.mark.slow
def test_approving_in_another_order_checks_what_then_lands(server):
    evening = Evening(server)
    first, second = evening.seated(1), evening.seated(2)
    evening.checked(second)

    evening.approve(second, first)

    for task in (first, second):
        landing = server.get(f"/landings/{server.get('/landings?task_id=' + str(task['id']))[0]['id']}")
        tree = git(evening.checkout, "rev-parse", f"{landing['parts'][0]['result']}^{{tree}}")
        assert [each["tree"] for each in landing["steps"] if each["check_id"]] == [tree]


@pytest.mark.slow
@pytest.mark.parametrize("change", ["base", "setup", "copied file", "check"])
def test_a_result_counts_for_exactly_that_tree_command_and_environment(server, change):
    evening = Evening(server)
    write(evening.checkout, {".env": "A=1\n"})
    server.patch(f"/repositories/{evening.id}/recipe", copy_files=".env")
    evening.checked(task := evening.seated(1))
    before = len(evening.runs_of(task))

    {
        "base": lambda: commit(evening.checkout, {"other.txt": "new\n"}),
        "setup": lambda: server.patch(f"/repositories/{evening.id}/recipe", setup="true"),
        "copied file": lambda: write(evening.checkout, {".env": "A=2\n"}),
        "check": lambda: server.patch(f"/repositories/{evening.id}/rules", commands=[f"true && {ONE_SEAT_EACH}"]),
    }[change]()
    evening.approve(task)

    assert len(evening.runs_of(task)) > before


def test_a_failure_goes_back_to_the_agent_with_what_was_ahead(server, tmp_path):
    evening = Evening(server)
    first = evening.seated(1)
    clash = ["once", str(tmp_path / "sat"), [["write", "2.seat", "1\n"]]]
    second = evening.waiting(["write", "2.seat", "2\n"], clash)

    evening.checked(second)

    assert evening.path(second)[2:] == ["accept:failed", "fix:done", "verify:passed", "accept:waiting"]
    told = server.get(f"/runs/{evening.runs(second)[1]['id']}")["prompt"]
    assert f"- {first['id']}: Fix the menu" in told
    assert ONE_SEAT_EACH in told
    commit_id = told.partition("and the commit ")[2].split()[0]
    assert git(evening.folder(second), "show", f"{commit_id}:1.seat") == "1"
    assert len(evening.runs(first)) == 1
    assert evening.approve(first, second) == 0


@pytest.mark.slow
def test_a_conflict_with_the_base_goes_back_and_the_cap_on_visits_ends_that(server):
    evening = Evening(server)
    task = evening.waiting(["write", "1.seat", "1\n"], ["sleep", 0.1])
    commit(evening.checkout, {"1.seat": "7\n"})
    server.post(f"/tasks/{task['id']}/comments", text="News")

    eventually(lambda: evening.read(task)["status"] == "parked", 120)

    assert "It conflicts with main in 1.seat." in evening.read(task)["reason"]
    assert len(evening.runs(task)) == 3


@pytest.mark.slow
def test_a_failure_of_the_base_costs_no_turn(server):
    evening = Evening(server)
    task = evening.seated(1)
    commit(evening.checkout, {"twin.seat": "0\n"})
    server.post(f"/tasks/{task['id']}/comments", text="News")

    failed = eventually(lambda: [each for each in evening.trials(task) if each["status"] == "failed"], 60)[0]

    assert "fails in the same way on the base" in failed["error"]
    assert "It has failed ahead of its landing." in server.http.get(f"/task/{task['id']}?tab=checks").text
    assert (evening.read(task)["status"], len(evening.runs(task))) == ("waiting", 1)
