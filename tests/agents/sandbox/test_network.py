"""A sandbox's way out. Every server here is the test's own, on loopback; other names exist only in its proxy."""

import json
import select
import socket
import socketserver
import sys
from contextlib import suppress
from datetime import timedelta
from http.server import ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import pytest
from django.core.management.color import no_style
from django.db import connection
from django_q.models import OrmQ

from agents.confinement import access
from agents.confinement.gates import Asker
from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.worktrees.models import Recipe
from agents.worktrees.recipes import free_port
from tasks.models import Event, Gate, Repository
from tasks.services.gates import answer_gate
from tests.agents.sandbox.box import quoted
from tests.support.listeners import Echo, serving
from tests.support.repositories import commit, write
from tests.support.server import eventually

CURL = "curl -sSf -m 30"


@pytest.fixture(autouse=True)
def db(django_db_setup, django_db_blocker):
    """The proxy's thread has a connection of its own, so these rows are committed, and removed afterwards."""
    with django_db_blocker.unblock():
        yield
        tables = [each._meta.db_table for each in (Process, Gate, Repository, Event, OrmQ)]
        connection.ops.execute_sql_flush(
            connection.ops.sql_flush(no_style(), tables, reset_sequences=True, allow_cascade=True)
        )


@pytest.fixture
def behind_a_proxy(box, site):
    box.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), f"http://zoe:s%40fe@127.0.0.1:{site.port}")
    return site


@pytest.fixture
def repository(box):
    return Repository.objects.create(name="café", path=str(box.checkout))


@pytest.fixture
def asker(repository):
    def new(command="make test"):
        return Asker(Process.objects.create(kind="check", command=command, time_limit=0), repository.pk)

    return new


def fetched(box, command, asker, **answer):
    """Runs it, answers its one gate, and says whether it passed."""
    with box.started(command, asker) as process:
        gate = eventually(lambda: Gate.objects.open().first())
        assert process.poll() is None
        answer_gate(gate, **answer)
        return process.wait(60) == 0


def test_a_local_port_is_reached_once_always_or_not_at_all(box, site, asker):
    command = f"{CURL} {site.url}/one && {CURL} http://localhost:{site.port}/two"

    assert (fetched(box, command, asker(), approve=False), site.seen) == (False, [])
    assert fetched(box, command, asker(), approve=True)
    assert fetched(box, command, asker(), approve=True, remember=True)
    assert box.run(command, asker=asker()) == "hihi"

    assert [each.title for each in Gate.objects.all()] == [f"Let the sandbox connect to localhost:{site.port}?"] * 3
    assert Recipe.objects.get().allowances == f"host localhost:{site.port}"


def test_a_late_yes_holds_for_the_next_run_of_that_command(box, site, asker, monkeypatch):
    monkeypatch.setattr(access, "PATIENCE", timedelta(0))
    command = f"{CURL} {site.url}"
    assert box.which_work(command, asker=asker()) == []

    answer_gate(Gate.objects.get(), approve=True)

    assert [bool(box.which_work(command, asker=asker(each))) for each in ("other", "make test", "make test")] == [
        False,
        True,
        False,
    ]


def test_a_command_that_passed_without_a_host_does_not_wait_for_it_again(box, site, asker):
    with box.started(f"{CURL} {site.url}", first := asker()):
        eventually(Gate.objects.exists)
    first.take_back(has_passed=True)

    assert box.which_work(f"{CURL} {site.url}", asker=asker()) == []
    assert [each.state for each in Gate.objects.all()] == ["withdrawn"]
    assert [str(each) for each in box.last.access.refused] == [f"host localhost:{site.port}"]


def test_a_server_that_starts_later_is_asked_about_too(box, asker):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with box.started(f"echo; until {CURL} 127.0.0.1:{port} 2>/dev/null; do sleep 0.05; done", asker()) as process:
        process.stdout.readline()
        with serving(ThreadingHTTPServer(("127.0.0.1", port), Echo)):
            answer_gate(eventually(lambda: Gate.objects.first()), approve=True)
            assert process.communicate(timeout=60)[0] == b"hi"


def test_the_user_s_proxy_carries_what_is_allowed_and_its_login_stays_outside(box, behind_a_proxy, settings):
    settings.ENVIRONMENT["AGENTIC_SANDBOX_HOSTS"] = "*.shop.test, db.test:5432"
    allowed = [
        f"{CURL} http://api.shop.test/plain",
        f"{CURL} --proxytunnel http://api.shop.test/tunnel",
        f"{CURL} --noproxy '*' http://cdn.shop.test/direct",
        f"{CURL} --noproxy '*' http://db.test:5432/database",
    ]
    refused = [
        f"{CURL} http://{each}" for each in ("shop.test.evil.test", "api.shop.test:8080", "db.test", "shop.test")
    ]

    assert box.which_work(*allowed, *refused, "env | grep -e zoe: -e s%40fe") == allowed

    assert [line for line, login in behind_a_proxy.seen if login == "Basic em9lOnNAZmU="] == [
        "GET http://api.shop.test/plain",
        "CONNECT api.shop.test:80",
        "CONNECT cdn.shop.test:80",
        "CONNECT db.test:5432",
    ]
    assert "The sandbox blocked the connection to shop.test." in box.run("curl -s http://shop.test")


def test_a_program_that_ignores_the_proxy_is_asked_about_by_name(box, behind_a_proxy, asker):
    code = "import socket; s = socket.create_connection(('db.example.org', 5432)); s.send(b'GET / HTTP/1.0\\n\\n')"

    assert fetched(box, f"{sys.executable} -Sc {quoted(code + '; assert s.recv(9)')}", asker(), approve=True)

    assert Gate.objects.get().detail["allowance"] == "host db.example.org:5432"
    assert box.which_work("getent hosts no-such-host.invalid", f"getent hosts {socket.gethostname()}") == [
        f"getent hosts {socket.gethostname()}"
    ]


def test_a_bare_address_or_an_unusual_port_is_found_in_the_output_and_works_once_allowed(box, behind_a_proxy, settings):
    commands = [
        "true && (exec 3<>/dev/tcp/192.0.2.7/5000 && printf 'GET / HTTP/1.0\\n\\n' >&3 && grep hi <&3)",
        f"{CURL} --noproxy '*' http://db.example.org:4321",
    ]

    needs = (lambda said: box.last.needs(said, True))(box.run("; ".join([*commands, "true"])))

    assert sorted(map(str, needs)) == ["host 192.0.2.7:5000", "host db.example.org:4321"]
    settings.ENVIRONMENT["AGENTIC_SANDBOX_HOSTS"] = ",".join(each.value for each in needs)
    assert box.which_work(*commands) == commands
    assert "CONNECT 192.0.2.7:5000" in dict(behind_a_proxy.seen)


def test_a_socks_proxy_is_honoured(box, site, settings):
    class Socks(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(9)
            self.request.sendall(b"\5\0")
            self.server.seen.append(self.request.recv(300)[5:-2])
            self.request.sendall(b"\5\0\0\1" + bytes(6))
            with socket.create_connection(site.server_address) as other, suppress(OSError):
                while data := (ready := select.select([self.request, other], [], [])[0][0]).recv(9999):
                    (self.request if ready is other else other).sendall(data)

    settings.ENVIRONMENT["AGENTIC_SANDBOX_HOSTS"] = "shop.test"
    with serving(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)) as socks:
        box.env["ALL_PROXY"] = f"socks5h://127.0.0.1:{socks.port}"

        assert (box.run(f"{CURL} http://shop.test/a?b"), socks.seen) == ("hi", [b"shop.test"])
        assert site.seen == [("GET /a?b", None)]


def test_registries_come_from_the_user_s_settings_and_checkout_and_never_from_the_work(box, behind_a_proxy):
    lock = '{"resolved": "http://%s.test/a.tgz", "funding": {"url": "http://money.test/"}}'
    write(box.home, {".npmrc": "registry=http://mine.test/\n"})
    commit(box.checkout, {"web/package-lock.json": lock % "locked"})
    commit(box.folder, {".npmrc": "registry=http://work.test/\n", "package-lock.json": lock % "work"})
    box.env |= {"AGENTIC_REPOSITORY": str(box.checkout), "PIP_INDEX_URL": "http://zoe:secret@index.test/simple"}
    allowed = [f"{CURL} http://{each}" for each in ("mine.test", "locked.test", "index.test", "pypi.org")]

    assert box.which_work(*allowed, f"{CURL} http://work.test", f"{CURL} http://money.test") == allowed
    commit(box.checkout, {"package-lock.json": lock % "landed"})
    assert box.which_work(f"{CURL} http://landed.test") == []
    assert box.run("echo $PIP_INDEX_URL") == "http://index.test/simple"


def test_only_an_agent_reaches_its_own_provider(box, behind_a_proxy):
    write(box.home, {".codex/config.toml": 'model_providers.own.base_url = "http://models.test/v1"\n'})
    commands = [f"{CURL} http://{each}" for each in ("api.openai.com", "models.test", "api.anthropic.com")]

    assert box.which_work(*commands, harness=Harness(command="codex-acp")) == commands[:2]
    assert box.which_work(*commands, harness=Harness(command="claude-agent-acp")) == commands[2:]
    assert box.which_work(*commands) == []


@pytest.mark.parametrize("is_server", [False, True])
def test_the_worktree_s_port_is_reached_both_ways_and_another_only_of_a_dev_server(box, is_server):
    own = free_port()
    other, box.env["AGENTIC_PORT"] = own + 10, str(own)
    get = build_opener(ProxyHandler({})).open

    def answers(port):
        with suppress(OSError):
            return b"app.py" in get(f"http://127.0.0.1:{port}").read()

    server = f"{sys.executable} -m http.server -b 127.0.0.1"
    command = f"{server} {other} & until {CURL} 127.0.0.1:{other}; do sleep 0.05; done; {server} {own}"
    with box.started(f"({command}) >/dev/null 2>&1", is_server=is_server):
        eventually(lambda: answers(own))

        assert bool(answers(other)) == is_server
        assert "app.py" in box.run(f"{CURL} localhost:$AGENTIC_PORT", is_check=True)
    assert not answers(own)


def test_a_check_is_told_of_no_proxy_unless_the_user_has_one(box):
    assert box.which_work("env | grep -i _proxy=", is_check=True) == []
    box.env["https_proxy"] = "http://proxy.test:3128"
    assert box.run("echo $https_proxy", is_check=True).startswith("http://127.0.0.1:")


def test_a_flood_of_hosts_opens_ten_gates_and_nonsense_none(box, behind_a_proxy, asker, monkeypatch):
    monkeypatch.setattr(access, "PATIENCE", timedelta(0))
    lines = ["nonsense", "GET / HTTP/1.1", "CONNECT <b>:1 HTTP/1.1", "CONNECT a:99999 HTTP/1.1", "CONNECT [:1 HTTP/1.1"]
    code = f"""import os, socket
for line in {json.dumps(lines)}:
    s = socket.create_connection(os.environ["http_proxy"][7:].split(":"))
    s.sendall(line.encode() + b"\\r\\n\\r\\n")
    print(s.recv(12)[9:].decode())"""

    said = box.run(
        f"{sys.executable} -Sc {quoted(code)}; curl -so /dev/null 'http://host[1-40].test' >&-; true", asker=asker()
    )

    assert (said.split()[:5], Gate.objects.count(), behind_a_proxy.seen) == (
        ["400", "400", "403", "400", "400"],
        10,
        [],
    )
