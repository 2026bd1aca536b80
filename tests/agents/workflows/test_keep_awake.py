"""Keeping the machine awake, against a power manager on a session bus of the test's own."""

import subprocess
import sys
import threading
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.autopilot import awake
from agents.harnesses.models import Harness
from agents.processes.models import Process
from agents.runs.models import Run
from tests.factories import GateFactory, RunFactory
from tests.support.programs import require_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems have no session bus.")
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


@pytest.fixture
def keeper(db, monkeypatch):
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS", raising=False)
    monkeypatch.setattr(awake, "LINGER_SECONDS", 0)
    return awake.Keeper()


@pytest.fixture
def calls(keeper, tmp_path, monkeypatch):
    """The names of the methods that GNOME's session manager has been called with."""
    from jeepney import HeaderFields, MessageType, message_bus, new_method_return  # noqa: PLC0415 - only on Linux
    from jeepney.io.blocking import open_dbus_connection  # noqa: PLC0415

    def serve():
        with suppress(OSError):  # The bus has ended.
            while message := bus.receive():
                if message.header.message_type == MessageType.method_call:
                    seen.append(name := message.header.fields[HeaderFields.member])
                    bus.send(new_method_return(message, *(("u", (7,)) if name == "Inhibit" else ())))

    require_program("dbus-daemon")
    (config := tmp_path / "bus.conf").write_text(BUS)
    command, seen = ["dbus-daemon", f"--config-file={config}", "--print-address"], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as daemon:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().strip())
        with open_dbus_connection() as bus:
            bus.send_and_get_reply(message_bus.RequestName("org.gnome.SessionManager"))
            (manager := threading.Thread(target=serve)).start()
            yield seen
            daemon.terminate()
            manager.join()


def test_it_holds_while_there_is_work_and_lets_go_after(keeper, calls):
    keeper.look()
    assert (keeper.is_awake, calls) == (None, [])
    RunFactory()
    keeper.look()
    keeper.look()
    assert (keeper.is_awake, calls) == (True, ["Inhibit"])

    Run.objects.update(status="succeeded")
    keeper.look()

    assert (keeper.is_awake, calls) == (None, ["Inhibit", "Uninhibit"])


def test_it_bridges_a_pause_but_the_setting_ends_it_at_once(keeper, calls, monkeypatch, settings):
    monkeypatch.setattr(awake, "LINGER_SECONDS", 600)
    RunFactory()
    keeper.look()
    Run.objects.update(status="succeeded")
    keeper.look()
    assert calls == ["Inhibit"]

    RunFactory()
    settings.ENVIRONMENT["AGENTIC_KEEP_AWAKE"] = "false"
    keeper.look()

    assert calls == ["Inhibit", "Uninhibit"]


def test_a_machine_with_no_desktop_is_left_alone(keeper, recwarn):
    RunFactory()
    keeper.look()
    assert (keeper.is_awake, recwarn.list) == (False, [])
    Run.objects.update(status="succeeded")
    keeper.look()
    assert keeper.is_awake is None


def test_what_waits_for_a_person_or_for_days_is_no_work(db):
    RunFactory().gates.add(GateFactory())
    Process.objects.create(kind=Process.Kind.TERMINAL, status="running", time_limit=0)
    RunFactory(status="queued", waiting_for="limit")
    Harness.objects.update(held_until=timezone.now() + timedelta(days=3))
    assert not awake.has_work()

    Harness.objects.update(held_until=timezone.now() + timedelta(hours=3))
    assert awake.has_work()
