"""The real app, on a real disk that fills."""

import httpx
import pytest
from django.test import Client

from tests.support.disks import mounted_disk
from tests.support.projects import Project
from tests.support.server import Server, eventually


@pytest.fixture
def disk(tmp_path):
    with mounted_disk(tmp_path / "disk") as disk:
        yield disk


@pytest.fixture
def server(disk, tmp_path):
    """Its data, its worktrees and its log are on `disk`. Its home, with the repositories, is not."""
    with Server(tmp_path, {"AGENTIC_DATA_DIR": str(disk.path / "data")}, postgres=False) as server:
        server.data, server.log = disk.path / "data", disk.path / "server.log"
        server.start().add_scripted_agent(is_default=True)
        try:
            yield server
        finally:
            disk.free()


def fill_to_the_last_page(server, disk):
    """SQLite goes on for a while in the room that its log already has."""
    disk.fill()
    body = {"title": "Filler", "description": "x" * 100_000}
    eventually(lambda: not server.http.post("/api/tasks", json=body).is_success)
    return eventually(lambda: (answer := server.http.post("/api/tasks", json={"title": "A"})).is_error and answer)


def test_health_the_doctor_and_every_page_name_a_full_disk(api, owner, disk, settings):
    settings.ENVIRONMENT["AGENTIC_WORKTREE_ROOT"] = str(disk.path)
    with disk.full():
        health, doctor, page = api.get("/health").json(), api.get("/doctor").json(), owner.get("/inbox").text
        to_strangers = Client().get("/api/health").json()

    assert api.get("/health").json() == {"status": "ok"}
    words = f"The disk at {disk.path} is full"
    assert (health["status"], words in health["detail"], words in page) == ("failed", True, True)
    assert [each["status"] for each in doctor if words in each["detail"]] == ["failed"]
    assert to_strangers == {"status": "failed", "detail": "A disk that Agentic writes to is full."}


@pytest.mark.slow
def test_every_write_names_the_disk_and_works_again_once_there_is_room(server, disk):
    words = f"The disk at {disk.path} is full"
    task = server.new_task()
    browser = httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False)
    browser.get(server.login_link)
    form = {"title": "B", "csrfmiddlewaretoken": next(v for k, v in browser.cookies.items() if "csrf" in k)}

    answer = fill_to_the_last_page(server, disk)

    assert (answer.status_code, words in answer.json()["detail"]) == (507, True)
    for headers in ({"HX-Request": "true"}, {}):
        page = browser.post(f"/task/{task['id']}/update", data=form, headers=headers)
        assert (page.status_code, words in page.text) == (507, True), page.text
    assert words in browser.get(f"/task/{task['id']}").text
    for command in ("task create --title C", f"run create {task['id']} --prompt Go", "health", "health --details"):
        result = server.cli(*command.split())
        assert (result.returncode, words in result.stderr) == (1, True), (command, result.stderr)
    assert (doctor := server.cli("doctor")).returncode == 1
    assert words in doctor.stdout

    disk.free()

    assert server.json("health") == {"status": "ok"}
    assert server.ended(server.prompt(task, ["say", "Back"]))["status"] == "succeeded"


@pytest.mark.slow
def test_a_run_and_a_check_that_the_disk_cuts_off_name_it_and_go_on_by_themselves(server, disk, tmp_path):
    project, go = Project(server), tmp_path / "go"
    chatty = f'touch "{tmp_path}/reached"; until test -e "{go}"; do sleep 0.05; done; seq 20000'
    task, checked = project.task(), project.task({"menu.txt": "Tea\n"}, checks=[chatty])
    run = server.prompt(task, ["say", "Before"], ["wait_for", str(go)], ["say", "After " * 5000])
    landing = project.start("land", checked)
    eventually(lambda: "Before" in server.said(run) and (tmp_path / "reached").exists())

    fill_to_the_last_page(server, disk)
    go.touch()
    eventually(lambda: not [each for each in server.processes() if "scripted_agent" in str(each.info["cmdline"])])
    disk.free()

    assert server.ended(run)["status"] == "succeeded"
    told = " ".join(each["text"] for each in server.events(run) if each["type"] in ("warning", "error"))
    assert f"The disk at {disk.path} was full" in told
    assert "died" not in told
    assert project.ended(landing)["status"] == "succeeded"
    errors = [error for (error,) in server.sql("SELECT error FROM agents_process WHERE error <> ''")]
    assert errors
    assert all(f"The disk at {disk.path}" in each for each in errors)


@pytest.mark.slow
def test_a_check_and_an_agent_that_cannot_write_name_the_disk_and_blame_no_work(tmp_path, disk):
    with Server(tmp_path, {"AGENTIC_WORKTREE_ROOT": str(disk.path)}) as server:
        server.start().add_scripted_agent(is_default=True)
        project = Project(server)
        task = project.task(checks=["trap 'rm big' EXIT; head -c 30000000 /dev/zero > big"])

        with disk.full(leaving=10**7):
            verification = project.verify(task)
        with disk.full():
            run = server.ended(server.prompt(task, ["write", "menu.txt", "Tea"]))

        words = f"The disk at {disk.path} is full"
        assert (words in verification["error"], verification["fault"]) == (True, "environment")
        assert (words in run["error"], run["status"]) == (True, "failed"), server.events(run)
        assert project.verify(task)["status"] == "succeeded"


@pytest.mark.slow
def test_a_start_on_a_full_disk_names_it_and_does_not_advise_a_restore(server, disk):
    server.stop()

    with disk.full():
        start, doctor = server.cli("serve", "--port", "0"), server.cli("doctor")

    words = f"The disk at {disk.path} is full"
    assert (start.returncode, words in start.stderr, "Traceback" in start.stderr) == (1, True, False), start.stderr
    assert (doctor.returncode, words in doctor.stdout) == (1, True), doctor.stdout + doctor.stderr
    assert server.start().json("health") == {"status": "ok"}
