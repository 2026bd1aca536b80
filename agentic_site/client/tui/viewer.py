"""The terminal UI's screen as far as it only reads: the four lists and the pane, kept up to date."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from textual import events, on, work
from textual.app import App, ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Input, Static

from agentic_site.client.http import Api, Failure, Unreachable
from agentic_site.client.tui import details
from agentic_site.client.tui.board import PAGE, VIEWS, Board, Filter, Row
from agentic_site.client.tui.calls import call
from agentic_site.client.tui.dialogs import Choice, Keys, Menu
from agentic_site.client.tui.text import BLANK, Span, lines, one_line, plain
from agentic_site.client.tui.transcript import Transcript
from agentic_site.client.tui.widgets import MOVES, Composer, Pane, Rows, keys

WHEN_EMPTY = {
    "tasks": "None. Press n to add one.",
    "runs": "No agent has run yet.",
    "workflows": "None.",
    "gates": "Nothing waits for an answer.",
}
WELCOME = "Press n to create a task, then Enter to hand it to an agent or e to enroll it in a workflow."
# The pause between two looks grows from the first to the second while nothing changes.
BOARD_SECONDS = (0.5, 5.0)
RUN_SECONDS = (0.15, 1.5)
# The workflows and the selected task cost as much as all the lists, so without a cause they are read this seldom.
THOROUGH_SECONDS = 30
SILENCE_SECONDS = 5
# A short wait before reading a row, so that holding a key down asks the server once.
SETTLE_SECONDS = 0.05


class Viewer(App[None]):
    CSS_PATH = "lazy.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "Rows"
    BINDINGS = keys(
        {
            **MOVES,
            **{str(number): f"go('{name}')" for number, name in enumerate(WHEN_EMPTY, 1)},
            "tab,l,right": "turn(1)",
            "shift+tab,h,left": "turn(-1)",
            "J": "scroll(3)",
            "K": "scroll(-3)",
            "pagedown": "page(1)",
            "pageup": "page(-1)",
            "z": "zoom",
            "t": "cross",
            "slash": "filter",
            "f": "view",
            "escape": "clear",
            "question_mark": "keys",
            "q,ctrl+c": "quit",
        }
    )

    def __init__(self, api: Api, url: str) -> None:
        super().__init__(ansi_color=True)
        self.api, self.server_url = api, url
        self.board: Board | None = None
        self.shown = Filter()
        self.lists = {name: Rows(name) for name in WHEN_EMPTY}
        self.current = self.lists["tasks"].add_class("current")
        self.pane, self.composer = Pane("pane"), Composer(id="composer", highlight_cursor_line=False)
        self.words = Input(id="filter", placeholder="Words in a task, or #12", select_on_focus=False)
        self.notice, self.connection, self.hints = Static(id="notice"), Static(id="connection"), Static(id="hints")
        self._in_pane: Row | None = None
        self._detail: list[Span] = []
        self._looked = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield Horizontal(Vertical(*self.lists.values(), id="lists"), self.pane, id="main")
        yield from (self.words, self.composer, self.connection, self.notice, self.hints)

    def on_mount(self) -> None:
        self.composer.cursor_blink = self.words.cursor_blink = False
        self._show_titles()
        self.watch_board()

    def tell(self, sentence: str = "", is_refusal: bool = False) -> None:
        self.notice.set_class(is_refusal, "refused")
        _put(self.notice, sentence)

    def show_hints(self) -> None:
        """Show the keys that fit what has the focus. `Lazy` implements this."""

    @work(exclusive=True, group="board")
    async def watch_board(self, delay: float = 0) -> None:
        """Keep the lists up to date. Calling it again looks at once, and drops an answer that is under way."""
        await asyncio.sleep(delay)
        pause, thorough_at = BOARD_SECONDS[0], 0.0
        while True:
            is_thorough = time.monotonic() >= thorough_at
            workflows = self.board.workflows if self.board and not is_thorough else None
            reading = call(Board.read, self.api, self.shown, workflows)
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(asyncio.shield(reading), SILENCE_SECONDS)
                if not reading.done():
                    _put(self.connection, f"Waiting for {self.server_url} to answer…")
                board = await reading
            except Failure as failure:
                pause, thorough_at = 1, 0
                cause = "The server is gone." if isinstance(failure, Unreachable) and self.board else failure
                _put(self.connection, f"{cause} Trying again; what you see may be out of date.")
            else:
                _put(self.connection, "")
                pause = min(pause * 1.5, BOARD_SECONDS[1] / (3 if board.active_runs else 1))
                if board != self.board or not thorough_at:
                    pause = BOARD_SECONDS[0]
                if board != self.board or is_thorough:
                    self.board = board
                    self._show_board(board)
                    self._looked.set()
                if is_thorough:
                    thorough_at = time.monotonic() + THOROUGH_SECONDS
            await asyncio.sleep(pause)

    @work(exclusive=True, group="pane")
    async def watch_row(self, row: Row) -> None:
        await asyncio.sleep(SETTLE_SECONDS)
        if row.kind == "run":
            await self._follow(Transcript(row.record["id"]))
        while row.kind in ("task", "enrollment") and row.task_id:
            self._looked.clear()
            try:
                self._show_detail(await call(details.read_task, self.api, row.task_id))
            except Failure as failure:
                self._show_failure(failure)
            await self._looked.wait()

    async def _follow(self, transcript: Transcript) -> None:
        pause, has_ended = RUN_SECONDS[0], False
        while not has_ended:
            after = transcript.after
            try:
                found, has_ended = await call(details.read_run, self.api, transcript)
                self._show_detail(found)
            except Failure as failure:
                self._show_failure(failure)
            pause = RUN_SECONDS[0] if transcript.after != after else min(pause * 1.3, RUN_SECONDS[1])
            await asyncio.sleep(pause)

    def _show_failure(self, failure: Failure) -> None:
        if not isinstance(failure, Unreachable):  # That has a line of its own, and what was read stays.
            self._show_detail(lines(str(failure), "red"))

    def _show_board(self, board: Board) -> None:
        for name, rows in board.rows().items():
            is_narrowed = name == "tasks" and (self.shown.words or self.shown.view != Filter().view)
            self.lists[name].show(rows, "No match. Esc shows more." if is_narrowed else WHEN_EMPTY[name])
        self.show_selection()

    def _show_titles(self) -> None:
        for number, (name, rows) in enumerate(self.lists.items(), 1):
            title, more = f"{number} {name.title()}", ""
            if name == "tasks":
                title += f" · {self.shown.view.lower()}" + (self.shown.words and f" · {one_line(self.shown.words)}")
                more = "+" if self.board and self.board.has_more_tasks else ""
            rows.border_title = Content.styled(title, "ansi_yellow bold" if name == "gates" and rows.rows else "")
            rows.border_subtitle = f"{rows.index + 1} of {len(rows.rows)}{more}" if rows.rows else ""

    def show_selection(self) -> None:
        row, before = self.current.selected, self._in_pane
        self._in_pane = row
        self._show_titles()
        self.show_hints()
        if not row:
            self.workers.cancel_group(self, "pane")
            self.pane.begin("", lines(WELCOME, "dim") if self.board and not self.board.tasks else [])
        elif not before or row.key != before.key:
            self.pane.begin(details.title_of(row), [], follows=row.kind == "run")
            self._show_detail(details.at_hand(row))
            self.watch_row(row)
        else:
            self._show_detail(details.at_hand(row) if row.kind == "workflow" else self._detail)

    def _show_detail(self, found: list[Span]) -> None:
        self._detail, row = found, self._in_pane
        if row and row.kind != "gate" and self.board and (gates := self.board.gates_of(row)):
            asking = [("◆ Waiting for you; press a", "yellow bold"), *details.gate_lines(gates[0])]
            found = [*found, BLANK, *asking] if row.kind == "run" else [*asking, BLANK, *found]
        self.pane.show(found)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget is self.focused and event.widget.id in self.lists:
            self.action_go(event.widget.id)
        self.show_hints()

    def on_rows_clicked(self) -> None:
        self.action_move(0)

    def action_move(self, by: int) -> None:
        self.current.select(self.current.index + by)
        self.tell()
        self.show_selection()
        is_at_end = self.current is self.lists["tasks"] and self.current.index + 1 >= self.shown.limit
        if is_at_end and self.board and self.board.has_more_tasks:
            self.narrow(replace(self.shown, limit=self.shown.limit + PAGE))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if isinstance(self.screen, Keys):
            return action == "quit"
        if isinstance(self.screen, Menu):
            return action in ("quit", "page", "scroll")
        if self.focused is self.composer:
            return action in ("quit", "page", "send", "close_composer")
        return self.focused is not self.words or action in ("quit", "page", "clear")

    def ask(self, question: str, choices: list[Choice]) -> None:
        """Open a menu. The screen makes room for it, so that what it asks about stays in view."""
        menu = Menu(question, choices)
        self.hints.styles.height = menu.height
        self.push_screen(menu, self._after_menu)

    def _after_menu(self, _result: None) -> None:
        self.hints.styles.height = 1

    def action_turn(self, by: int) -> None:
        names = list(self.lists)
        self.action_go(names[(names.index(str(self.current.id)) + by) % len(names)])

    def action_go(self, name: str) -> None:
        self.current, self.words.display = self.lists[name], False
        for rows in self.lists.values():
            rows.set_class(rows is self.current, "current").refresh()
        self.current.screen.set_focus(self.current)
        self.show_selection()

    def action_cross(self) -> None:
        if not ((row := self.current.selected) and row.task_id):
            return
        name = "runs" if row.kind == "task" else "tasks"
        for place, other in enumerate(self.lists[name].rows):
            if other.task_id == row.task_id:
                self.lists[name].select(place)
                self.action_go(name)
                return
        if name == "runs":
            self.tell(f"#{row.task_id} has no recent run.")
        else:
            self.narrow(Filter("All", f"#{row.task_id}"))
            self.action_go(name)

    def action_scroll(self, by: int) -> None:
        self.pane.scroll_relative(y=by, animate=False, immediate=True)

    def action_page(self, by: int) -> None:
        self.action_scroll(by * (self.pane.size.height - 1))

    def action_zoom(self) -> None:
        self.screen.toggle_class("zoomed")

    def action_keys(self) -> None:
        self.push_screen(Keys())

    def narrow(self, shown: Filter, delay: float = 0) -> None:
        if (shown.view, shown.words) != (self.shown.view, self.shown.words):
            self.lists["tasks"].select(0)
        self.shown = shown
        self.watch_board(delay)

    def action_filter(self) -> None:
        self.action_go("tasks")
        self.words.value, self.words.display = self.shown.words, True
        self.screen.set_focus(self.words)

    @on(Input.Changed)
    def filter_by_words(self) -> None:
        if self.words.display and self.words.value != self.shown.words:
            self.narrow(Filter(self.shown.view, self.words.value), delay=0.12)

    @on(Input.Submitted)
    def keep_filter(self) -> None:
        self.narrow(Filter(self.shown.view, self.words.value))
        self.action_go("tasks")

    def action_view(self) -> None:
        self.action_go("tasks")
        self.ask("Show tasks", [(view, partial(self.narrow, Filter(view, self.shown.words))) for view in VIEWS])

    def action_clear(self) -> None:
        self.tell()
        self.screen.remove_class("zoomed")
        self.action_go(str(self.current.id))
        if self.shown != Filter():
            self.narrow(Filter())


def _put(line: Static, sentence: str) -> None:
    if sentence or line.display:
        line.update(Content(plain(sentence)))
        line.display = bool(sentence)
