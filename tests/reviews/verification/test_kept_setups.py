"""A landing's setup runs only when what it read has changed, and no task's code reaches another's checks."""

import pytest

from tests.support.programs import require_bubblewrap
from tests.support.projects import Project
from tests.support.repositories import commit
from tests.support.server import Server

FILES = {
    ".gitignore": "deps/\n",
    "wanted.txt": "one\n",
    "plugins/a.txt": "a\n",
    "src/code.txt": "code\n",
    "setup.sh": 'mkdir deps; cat wanted.txt plugins/* > deps/made; pwd > deps/home; cp deps/made "$UV_CACHE_DIR.x"\n',
}
SETUP = 'mkdir -p "$UV_CACHE_DIR" && sh setup.sh'
# What the setup has made is what it would make of these files, in this folder, and nothing else is there.
IS_FRESH = (
    'cat wanted.txt plugins/* | cmp - deps/made && cmp deps/made "$UV_CACHE_DIR.x" '
    '&& test "$(cat deps/home)" = "$PWD" && test "$(ls deps | wc -l)" = 2'
)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    require_bubblewrap()
    with Server(tmp_path_factory.mktemp("kept")) as server:
        yield server.with_defaults().start()


class Installing(Project):
    def __init__(self, server, files=FILES, **recipe):
        super().__init__(server, files, [IS_FRESH])
        server.patch(f"/repositories/{self.id}/recipe", **{"setup": SETUP} | recipe)

    def setups_for(self, files, checks=()):
        """Land work, and return how many setups that took."""
        self.landed(task := self.task(files, checks))
        return len(self.runs_of(task, "scratch_setup"))


def test_a_second_landing_runs_no_setup(server):
    project = Installing(server)

    assert project.setups_for({"src/code.txt": "one\n"}) == 1
    assert project.setups_for({"src/code.txt": "two\n", "src/new.txt": "new\n"}) == 0
    assert project.setups_for({"src/code.txt": "three\n"}) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {"wanted.txt": "two\n"},
        {"plugins/b.txt": "b\n"},
        {"setup.sh": FILES["setup.sh"] + "true\n"},
        {"src/package.json": "{}\n"},
        {".npmrc": "fund=false\n"},
    ],
    ids=["a file that it read", "a folder that it listed", "its script", "a manifest", "a new name at the top"],
)
def test_it_runs_again_when_what_it_depends_on_changes(server, files):
    project = Installing(server)
    project.setups_for({"src/code.txt": "one\n"})
    task = project.task(files)
    accept = server.get(f"/tasks/{task['id']}/test-changes")["fingerprint"]

    project.landed(task, accept=accept)

    assert len(project.runs_of(task, "scratch_setup")) == 1
    assert project.setups_for({"src/code.txt": "two\n"}) == 1
    assert project.setups_for({"src/code.txt": "three\n"}) == 0


@pytest.mark.slow
def test_the_first_landing_may_itself_change_what_the_setup_reads(server):
    assert Installing(server).setups_for({"wanted.txt": "two\n"}) == 2


def test_what_a_task_writes_reaches_no_other(server):
    project = Installing(server)
    spoil = 'echo x > deps/made; touch deps/planted; echo x > "$UV_CACHE_DIR.x"'

    assert project.setups_for({"src/code.txt": "one\n"}, [spoil]) == 1
    assert project.setups_for({"src/code.txt": "two\n"}, [spoil]) == 0
    assert project.setups_for({"src/code.txt": "three\n"}) == 0


def test_a_setup_that_ran_on_work_that_has_not_landed_is_not_kept(server):
    project = Installing(server)
    task = project.task({"wanted.txt": "planted\n"}, ["false"])
    assert project.land(task)["status"] == "failed"

    assert project.setups_for({"src/code.txt": "two\n"}) == 0


@pytest.mark.slow
def test_work_can_mend_a_setup_that_fails_on_the_base(server):
    project = Installing(server, setup=f"grep -q mended src/code.txt && {SETUP}")

    landing = project.landed(project.task({"src/code.txt": "mended\n"}))

    assert {each["status"] for each in landing["steps"]} == {"succeeded"}


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [{"teardown": "true"}, {"sandbox": "none"}])
def test_a_setup_that_may_leave_things_elsewhere_runs_each_time(server, recipe):
    project = Installing(server, **recipe)

    assert [project.setups_for({"src/code.txt": text}) for text in "ab"] == [1, 1]


@pytest.mark.slow
def test_a_new_command_or_a_new_base_renews_it(server):
    project = Installing(server)
    project.setups_for({"src/code.txt": "one\n"})

    server.patch(f"/repositories/{project.id}/recipe", setup=f"{SETUP} && true")
    assert project.setups_for({"src/code.txt": "two\n"}) == 1
    commit(project.checkout, {"wanted.txt": "two\n"})
    assert project.setups_for({"src/code.txt": "three\n"}) == 1
