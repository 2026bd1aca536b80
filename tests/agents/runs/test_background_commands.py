"""Telling a server from a command that will end, and naming it."""

import subprocess
import sys

import psutil
import pytest

from agents.guard import background
from tests.support.server import eventually

LISTENING = "import socket; server = socket.create_server(('127.0.0.1', 0)); print(flush=True); input()"


@pytest.mark.parametrize(("code", "is_server"), [(LISTENING, True), ("print(flush=True); input()", False)])
def test_only_a_quiet_command_that_listens_is_a_server(monkeypatch, code, is_server):
    with subprocess.Popen(
        [sys.executable, "-c", f"try: exec({code!r})\nexcept EOFError: pass"], stdin=-1, stdout=-1
    ) as child:
        child.stdout.readline()
        tree = background.Tree(command := psutil.Process(child.pid))
        monkeypatch.setattr(background, "QUIET_SECONDS", 3600)
        assert not tree.is_server(command)

        monkeypatch.setattr(background, "QUIET_SECONDS", 0)
        assert tree.is_server(command) == is_server


def test_a_guard_that_was_killed_has_no_commands():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        guard = psutil.Process(child.pid)

    assert background.Tree(guard).look() == ([], 0)


def test_a_command_is_named_without_the_shells_around_it():
    with subprocess.Popen(["sh", "-c", "sh -c 'cat -u; true'; true"], stdin=subprocess.PIPE) as child:
        assert eventually(lambda: background.words_of(psutil.Process(child.pid)) == "cat -u")
        assert background.words_of(psutil.Process(child.pid), ["make test", "cat -u; true"]) == "cat -u; true"
