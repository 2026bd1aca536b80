"""The tray's menu and actions, which are the same on every desktop."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from agentic_site.client.cli.output import CONTROLS, say
from agentic_site.client.http import Api, Failure, Refusal, Unreachable

POLL_SECONDS = 2
LABEL_LENGTH = 80


@dataclass(frozen=True)
class Row:
    label: str
    action: Callable[[], None] | None = None

    def choose(self) -> None:
        if self.action:  # In a thread, so that a slow server does not freeze the menu.
            threading.Thread(target=self.action, daemon=True).start()


@dataclass(frozen=True)
class View:
    headline: str
    rows: tuple[Row, ...] = ()
    has_task: bool = False
    has_problem: bool = False


class Display(Protocol):
    def show(self, view: View) -> None: ...

    def notify(self, message: str) -> None: ...


def open_stack_page(api: Api) -> None:
    link = api.post("/login-links", local=True)["url"]
    # In a session of its own: a browser that this starts must outlive the tray.
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", f"{link}&next=/stack"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )


class Companion:
    def __init__(self, api: Api, display: Display) -> None:
        self._api, self._display = api, display
        self._lock = threading.Lock()
        self._shown: object = None
        # Why a task was not marked done, and whether that was for unmet checks.
        self._refusals: dict[int | None, tuple[str, bool]] = {}
        self.open_row = Row("Open the Stack", self._open)

    def follow(self) -> None:
        while True:
            self.refresh()
            time.sleep(POLL_SECONDS)

    def refresh(self) -> None:
        with self._lock:
            task_id, headline = self._current()
            refusal, may_force = self._refusals.get(task_id, ("", False))
            self._refusals = {task_id: (refusal, may_force)}  # A refusal is shown while its task is current.
            if self._shown == (state := (task_id, headline, refusal)):
                return
            self._shown = state
            rows = (
                Row(headline),
                Row("Mark Done", partial(self._mark_done, task_id) if task_id else None),
                *([Row(_label(refusal))] if refusal else []),
                *([Row("Mark Done Anyway", partial(self._mark_done, task_id, True))] if task_id and may_force else []),
                self.open_row,
                Row("Quit", partial(os._exit, 0)),
            )
            self._display.show(View(headline, rows, has_task=bool(task_id), has_problem=bool(refusal)))

    def _current(self) -> tuple[int | None, str]:
        try:
            entry = self._api.get("/stack/current")
        except Unreachable:
            return None, "Agentic is not running"
        except Failure as failure:
            return None, _label(str(failure))
        if not entry:
            return None, "The stack is empty"
        return entry["task_id"], _label(f"#{entry['task_id']} {entry['task']['title']}")

    def _mark_done(self, task_id: int, force: bool = False) -> None:
        try:
            current = self._api.get("/stack/current")
            if not current or current["task_id"] != task_id:
                raise Failure("It is no longer the current task.")
            # Not a pop, which would close whatever has reached the top since.
            self._api.patch(f"/tasks/{task_id}", {"status": "done", "force": force})
        except Failure as failure:
            unmet = failure.answer.get("unmet_checks", []) if isinstance(failure, Refusal) else []
            cause = _label(f"Checks not met: {'; '.join(each['text'] for each in unmet)}.") if unmet else str(failure)
            with self._lock:
                self._refusals[task_id] = (cause, bool(unmet))
            way_on = " To close it all the same, choose Mark Done Anyway." if unmet else ""
            self._complain(f"#{task_id} was not marked done. {cause}{way_on}")
        self.refresh()

    def _open(self) -> None:
        try:
            open_stack_page(self._api)
        except Failure as failure:
            self._complain(str(failure))

    def _complain(self, message: str) -> None:
        self._display.notify(message.translate(CONTROLS))
        say(message)


def _label(text: str) -> str:
    line = " ".join(text.translate(CONTROLS).split())
    return line if len(line) <= LABEL_LENGTH else f"{line[: LABEL_LENGTH - 1]}…"
