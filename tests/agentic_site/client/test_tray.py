"""`agentic-stack` in a real panel, against the real server."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from agentic_site.client import tray
from agentic_site.client.http import Api, Failure
from agentic_site.client.tray.companion import Companion
from agentic_site.client.tray.keys import parse_hotkey
from tests.support.projects import Project
from tests.support.server import AGENTIC, eventually, is_running

STACK = str(Path(AGENTIC).with_name("agentic-stack"))


@pytest.fixture
def desktop(tmp_path):
    if sys.platform != "linux":
        pytest.skip("needs Xvfb")
    from tests.support.desktop import Desktop  # noqa: PLC0415 - its libraries are for Linux only

    (folder := tmp_path / "desktop").mkdir()
    with Desktop(folder) as desktop:
        yield desktop.start()


def push(server, title):
    return server.post("/stack", title=title)[0]["task_id"]


def status(server, task_id):
    return server.get(f"/tasks/{task_id}")["status"]


def start_tray(desktop, server, *arguments, **env):
    return desktop.launch([STACK, *arguments], server.env | env, stderr=subprocess.PIPE)


def menu_with(desktop, label):
    return eventually(lambda: label in (menu := desktop.menu()) and menu)


def test_the_menu_marks_the_shown_task_done_or_says_why_not(desktop, server):
    blocked, first = push(server, "Ship it"), push(server, "Rename café_menu to <b>菜单</b>")
    server.post(f"/tasks/{blocked}/checks", text="Prices are round")
    start_tray(desktop, server, AGENTIC_ACTOR="agent")  # The server refuses it a task that has checks.
    old_menu = menu_with(desktop, f"#{first} Rename café__menu to <b>菜单</b>")

    def is_done_by_mouse():
        desktop.xdotool("key Escape mousemove 16 16 click 1 sleep 0.7 mousemove 60 72 sleep 0.2 click 1 sleep 0.5")
        return status(server, first) == "done"

    eventually(is_done_by_mouse)  # The panel draws the icon some time after it has accepted it.
    desktop.choose(menu_with(desktop, f"#{blocked} Ship it")["Mark Done"])

    assert desktop.notification().startswith(f"#{blocked} was not marked done. Only a person can close")
    eventually(lambda: any(label.startswith("Only a person can close") for label in desktop.menu()))
    assert status(server, blocked) != "done"
    assert not set(old_menu.values()) & set(desktop.menu().values())


def test_mark_done_spares_a_task_that_came_on_top_unseen(server):
    views, notices = [], []

    class Display:
        show, notify = views.append, notices.append

    shown = push(server, "Shown")
    Companion(Api(server.url, server.token, "human"), Display).refresh()
    unseen = push(server, "Unseen")

    next(row for row in views[0].rows if row.label == "Mark Done").action()

    assert "done" not in (status(server, shown), status(server, unseen))
    assert notices == [f"#{shown} was not marked done. It is no longer the current task."]
    assert views[-1].headline == f"#{unseen} Unseen"


def test_mark_done_asks_first_after_a_failed_verify(server):
    views, notices = [], []

    class Display:
        show, notify = views.append, notices.append

    def choose(label):
        next(row for row in views[-1].rows if row.label == label).action()

    project = Project(server, checks=["false"])
    task = project.task()
    assert project.verify(task)["status"] == "failed"
    server.post("/stack", task_id=task["id"])
    Companion(Api(server.url, server.token, "human"), Display).refresh()
    assert "Mark Done Anyway" not in [row.label for row in views[-1].rows]

    choose("Mark Done")
    assert status(server, task["id"]) != "done"
    assert notices[0].startswith(f"#{task['id']} was not marked done. Checks not met: false.")

    choose("Mark Done Anyway")
    assert server.get(f"/tasks/{task['id']}")["timeline"][0]["message"].endswith("Done, with 1 of 1 checks unmet")


def test_the_hotkey_opens_the_stack_logged_in_and_belongs_to_the_first_tray(desktop, server):
    assert start_tray(desktop, server).stderr.readline() == "Ctrl+Shift+T opens the stack.\n"
    assert "another tray, has Ctrl+Shift+T" in start_tray(desktop, server).stderr.readline()
    eventually(lambda: len(desktop.icons()) == 2)

    desktop.xdotool("key Num_Lock keydown ctrl+shift+t sleep 1 keyup ctrl+shift+t")

    with httpx.Client(follow_redirects=True, trust_env=False) as browser:
        page = browser.get(eventually(desktop.opened)[0])
    assert (page.status_code, page.url.path, len(desktop.opened())) == (200, "/stack", 1)


@pytest.mark.slow
def test_another_hotkey_works_without_a_bus_and_wayland_gets_a_command(desktop, server):
    alone = start_tray(desktop, server, AGENTIC_HOTKEY="alt + f9", DBUS_SESSION_BUS_ADDRESS="")
    assert alone.stderr.readline() == "Alt+F9 opens the stack.\n"
    desktop.xdotool("key alt+F9")
    eventually(desktop.opened)

    assert "agentic-stack --open" in start_tray(desktop, server, WAYLAND_DISPLAY="wayland-0").stderr.readline()
    assert start_tray(desktop, server, "--open").wait() == 0
    eventually(lambda: len(desktop.opened()) == 2)


def test_serve_starts_a_tray_that_can_quit_alone(desktop, own_server):
    own_server.env |= desktop.env | {"AGENTIC_TOKEN": "of-a-run", "AGENTIC_RUN_ID": "1"}
    own_server.start("--no-worker")

    desktop.choose(menu_with(desktop, "The stack is empty")["Quit"])

    eventually(lambda: len(own_server.descendants()) == 1)
    assert (own_server.get("/stack"), "died" in own_server.log.read_text()) == ([], False)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_the_tray_ends_with_its_server_and_leaves_the_browser_open(desktop, own_server, ending):
    Path(desktop.env["BROWSER"]).write_text(f'#!/bin/sh\necho $$ > "{desktop.folder}/opened"\nexec sleep 120\n')
    own_server.env |= desktop.env
    own_server.start("--no-worker")
    desktop.choose(menu_with(desktop, "The stack is empty")["Open the Stack"])
    browser, icon = int(eventually(desktop.opened)[0]), own_server.child("agentic_site.client.tray")

    getattr(own_server.process, ending)()

    own_server.process.wait()
    eventually(lambda: not is_running(icon.pid))
    assert is_running(browser)
    os.kill(browser, signal.SIGTERM)


@pytest.mark.slow
def test_a_tray_outlasts_restarts_of_the_server_and_the_panel(desktop, own_server):
    own_server.env |= desktop.env
    start_tray(desktop, own_server)
    menu_with(desktop, "Agentic is not running")
    own_server.start("--no-worker", "--no-tray")
    label = f"#{push(own_server, 'Go on')} Go on"
    menu_with(desktop, label)
    assert own_server.child("agentic_site.client.tray") is None

    own_server.stop()
    menu_with(desktop, "Agentic is not running")
    desktop.panel.terminate()
    eventually(lambda: not desktop.has_panel())
    desktop.start_panel()
    own_server.start("--no-worker", "--no-tray")

    menu_with(desktop, label)


@pytest.mark.slow
def test_a_server_that_a_command_started_has_no_tray(desktop, own_server):
    try:
        own_server.json("stack", "list", env=desktop.env | {"AGENTIC_AUTOSTART": "1"})
        assert [each for each in own_server.processes() if "agentic_site.client.tray" in each.info["cmdline"]] == []
    finally:
        own_server.cli("stop")


@pytest.mark.parametrize(("display", "advice"), [("", "There is no display"), (":0", "pip install -e '.[tray]'")])
def test_it_says_what_it_lacks(display, advice, tmp_path):
    without_extra = "import sys; sys.modules['PIL'] = None; from agentic_site.client.tray import main; main()"
    env = {"HOME": str(tmp_path), "AGENTIC_DATA_DIR": str(tmp_path), "DISPLAY": display}
    env |= {} if display or not tray.IS_MAC else {"SSH_CONNECTION": "yes"}

    result = subprocess.run([sys.executable, "-c", without_extra], env=env, capture_output=True, text=True)

    assert (result.returncode, advice in result.stderr) == (1, True)


def test_hotkeys_are_read_as_people_write_them():
    written = ["shift + Control+t", "CMD+space", "F12", "Off"]
    assert [str(parse_hotkey(each)) for each in written] == ["Ctrl+Shift+T", "Super+Space", "F12", "None"]
    for unfit in ("t", "shift+t", "ctrl+", "ctrl+shift", "hyper+t", "ctrl+f99"):
        with pytest.raises(Failure, match="hotkey"):
            parse_hotkey(unfit)
