"""The only systemctl and launchctl on these tests' PATH are stand-ins, so nothing is ever enabled."""

import json
import os
import plistlib
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from agentic_site.client.cli import main
from agentic_site.server.serve import claim_folder
from tests.support.programs import require_program

# It notes each call, and remembers whether the service runs.
MANAGER = """#!/bin/sh
echo "$*" >> "$HOME/calls"
read -r state < "$HOME/state"
case "$state $*" in
  broken*) echo "Failed to connect to bus: No medium found" >&2; exit 1;;
  *" restart "*|*" bootstrap "*) echo running > "$HOME/state";;
  *" disable "*|*" bootout "*) echo dead > "$HOME/state";;
  *" show "*) echo "$state";;
  "dead print "*) exit 113;;
  *" print "*) printf 'job = {\\n\\tstate = %s\\n}\\n' "$state";;
esac
"""


class Machine:
    def __init__(self, folder, capsys):
        self.home, self.capsys = folder / 'Zoë\'s "100%" $HOME\\', capsys
        (programs := self.home / "bin").mkdir(parents=True)
        for name in ("systemctl", "launchctl"):
            (programs / name).write_text(MANAGER)
            (programs / name).chmod(0o700)
        (self.home / "state").write_text("dead\n")
        self.env = {"HOME": str(self.home), "PATH": str(programs), "AGENTIC_DATA_DIR": str(self.home / ".agentic")}

    def service(self, *words, platform="linux", **env):
        with mock.patch.dict(os.environ, self.env | env, clear=True), mock.patch.object(sys, "platform", platform):
            self.code = main(["service", *words])
        printed, self.said = self.capsys.readouterr()
        return json.loads(printed or "null")

    def calls(self):
        return (self.home / "calls").read_text().splitlines()


@pytest.fixture
def machine(tmp_path, capsys):
    return Machine(tmp_path, capsys)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_it_is_installed_started_anew_and_removed(machine, platform):
    assert (machine.service("status", platform=platform)["state"], machine.code) == ("not installed", 1)

    for port in ("8600", "8700"):
        file = Path(machine.service("install", "--port", port, platform=platform)["file"])
    assert "--port=8700" in file.read_text()
    assert (machine.service("status", platform=platform)["state"], machine.code) == ("running", 0)

    machine.service("uninstall", platform=platform)
    verbs = [call.removeprefix("--user ").split()[0] for call in machine.calls()]
    assert (
        " ".join(verb for verb in verbs if verb not in ("show", "print"))
        == {
            "linux": "daemon-reload enable restart " * 2 + "disable daemon-reload",
            "darwin": "enable bootstrap kickstart bootout enable bootstrap kickstart bootout",
        }[platform]
    )
    assert not file.exists()
    machine.service("uninstall", platform=platform)
    assert (machine.code, machine.said) == (0, "That service is not installed.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_systemd_reads_the_units_as_they_were_meant(machine, tmp_path, monkeypatch):
    analyze = require_program("systemd-analyze")
    monkeypatch.setattr(sys, "executable", str(machine.home / "python"))
    files = [machine.service("install", "--no-start", *words)["file"] for words in ([], ["--worker"])]

    def verify(**env):
        env |= {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "LANG": "C.UTF-8"}
        return subprocess.run([analyze, "--user", "verify", *files], env=env, capture_output=True, text=True)

    assert [Path(file).name for file in files] == ["agentic.service", "agentic-worker.service"]
    assert ((result := verify()).returncode, result.stdout + result.stderr) == (0, "")
    assert f"Environment: AGENTIC_DATA_DIR={machine.home}/.agentic\n" in verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert not (machine.home / "calls").exists()


def test_launchd_gets_the_command_and_the_path_and_no_secret(machine):
    shown = machine.service("install", "--dry-run", "--host", "0.0.0.0", platform="darwin", GH_TOKEN="of-the-shell")

    job = plistlib.loads(shown["content"].encode())
    assert job["ProgramArguments"][4:] == ["serve", "--no-browser", "--no-link", "--no-tray", "--host=0.0.0.0"]
    assert job["EnvironmentVariables"] == {name: machine.env[name] for name in ("PATH", "AGENTIC_DATA_DIR")}
    assert (Path(shown["file"]).name, Path(shown["file"]).exists()) == (f"{job['Label']}.plist", False)
    subprocess.run([*job["ProgramArguments"], "--help"], check=True, capture_output=True)


def test_another_data_folder_has_its_own_service_and_hears_what_stays_behind(machine, tmp_path):
    (tmp_path / ".env").write_text("AGENTIC_MONITOR=0\n")
    env = {"AGENTIC_DATA_DIR": str(tmp_path), "AGENTIC_MONITOR": "0", "AGENTIC_TOKEN": "hidden", "GH_TOKEN": "hidden"}

    installed = machine.service("install", "--no-start", **env)

    assert installed["name"].startswith("agentic-")
    assert "this shell's AGENTIC_TOKEN, GH_TOKEN." in machine.said
    assert "hidden" not in machine.said + Path(installed["file"]).read_text()


def test_a_server_that_was_started_by_hand_must_go_first(machine):
    (folder := machine.home / ".agentic").mkdir()

    with claim_folder(folder):
        machine.service("install")

    assert (machine.code, "agentic stop" in machine.said, (machine.home / ".config").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("words", "env", "cause"),
    [
        ([], {}, "not started: “systemctl --user daemon-reload” failed: Failed to connect to bus"),
        ([], {"PATH": "/nowhere"}, "systemctl cannot be run"),
        (["--worker", "--port", "1"], {}, "leave them out"),
        (["--port", "99999"], {}, "Give a port"),
        (["--host", "a\nExecStart=b"], {}, "control character"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(machine, words, env, cause):
    (machine.home / "state").write_text("broken\n")

    machine.service("install", *words, **env)

    assert (machine.code, cause in machine.said) == (1, True)
