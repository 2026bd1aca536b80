"""What people expect of a command: it starts its server, completes, explains and diagnoses itself."""

import json
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings

from agentic_site.client.cli import reference, whole_parser
from tests.support.server import eventually


@pytest.mark.slow
def test_commands_start_one_server_between_them_and_stop_ends_it(own_server):
    own_server.env |= {"AGENTIC_AUTOSTART": "1"}
    assert (own_server.cli("health").returncode, own_server.processes()) == (1, [])
    try:
        with ThreadPoolExecutor(3) as pool:
            first = list(pool.map(lambda n: own_server.cli("task", "create", f"Task {n}"), range(3)))

        assert sorted(("Starting Agentic" in each.stderr, each.returncode) for each in first) == [
            (False, 0),
            (False, 0),
            (True, 0),
        ]
        assert len(own_server.json("task", "list")) == 3
        log = own_server.data / "server.log"
        eventually(lambda: "Agentic is running" in log.read_text())
        assert "code=" not in log.read_text()
    finally:
        stopped = own_server.cli("stop")
    assert (stopped.stderr, own_server.cli("stop").stderr) == ("Stopped.\n", "No server is running.\n")
    eventually(lambda: not own_server.processes())


def test_a_server_that_cannot_start_says_why(own_server):
    result = own_server.cli("task", "list", env={"AGENTIC_AUTOSTART": "1", "AGENTIC_JOB_RETRIES": "many"})

    assert (result.returncode, "AGENTIC_JOB_RETRIES" in result.stderr) == (1, True)


def test_the_doctor_names_what_is_wrong_with_its_remedy(server):
    checkout, repository_id = server.new_repository()
    shutil.rmtree(checkout)

    findings = {each["name"]: each for each in server.json("doctor")}

    server.call("DELETE", f"/repositories/{repository_id}")
    assert [findings[name]["status"] for name in ("Git", "Workers", "Agents", "GitHub", "Slack")] == ["ok"] * 5
    assert f"repository update {repository_id}" in findings[checkout.name]["remedy"]
    assert ("secret" in str(findings), checkout.name in server.http.get("/settings/doctor").text) == (False, False)


def test_the_doctor_needs_no_server(own_server):
    result = own_server.cli("doctor", env={"PATH": str(own_server.home)})

    findings = {each["name"]: each for each in json.loads(result.stdout)}
    assert (result.returncode, findings["Git"]["status"], findings["Server"]["status"]) == (1, "failed", "warning")
    assert all(each["remedy"] for each in findings.values() if each["status"] != "ok")


def test_the_doctor_gives_each_way_to_install_an_agent_on_its_own_line(api, monkeypatch):
    monkeypatch.setattr("agents.harnesses.models.Harness.program", None)

    [remedy] = [each["remedy"] for each in api.get("/doctor").json() if each["name"] == "Agents"]

    assert {line.count("npm install") for line in remedy.splitlines()[1:]} == {1}


def test_bash_completes_verbs_and_options(own_server):
    def completed(*words):
        line = f"COMP_WORDS=({shlex.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_agentic; echo ${{COMPREPLY[*]}}"
        return subprocess.check_output(["bash"], input=f"{script}\n{line}", text=True).split()

    script = own_server.cli("completion", "bash").stdout

    assert completed("agentic", "task", "cl") == ["claim"]
    assert completed("agentic", "task", "create", "--prio") == ["--priority"]


def test_text_comes_from_a_file_as_people_save_it(server, tmp_path):
    (file := tmp_path / "notes.md").write_bytes("\ufeffCafé\r\nau lait".encode())

    assert server.json("task", "create", "Menu", "--description-file", file)["description"] == "Café\nau lait"
    assert "missing.md" in server.cli("task", "create", "Menu", "--description-file", "missing.md").stderr


def test_every_help_has_an_example_and_the_reference_is_current():
    parser = whole_parser()

    assert [each.prog for each in reference.commands_in(parser) if f"\n  {each.prog}" not in each.format_help()] == []
    assert (settings.ROOT / "docs/cli-reference.md").read_text() == reference.as_markdown(parser), "make reference"
