"""The terminal UI's keys that change something, and its text box. It extends the read-only screen of viewer.py."""

from functools import partial

from textual import events, work
from textual.content import Content

from agentic_site.client.http import Api, Failure, JsonObject
from agentic_site.client.tui import writes
from agentic_site.client.tui.board import Board, Filter, Row
from agentic_site.client.tui.calls import call
from agentic_site.client.tui.details import title_of
from agentic_site.client.tui.dialogs import Choice
from agentic_site.client.tui.viewer import Viewer
from agentic_site.client.tui.widgets import keys
from agentic_site.client.tui.writes import Write

ON_ROW = {"enter": "write", "s": "steer", "c": "comment", "e": "enroll", "r": "resume", "x": "abort", "a": "approve"}


class Lazy(Viewer):
    BINDINGS = keys({"n": "new"} | {key: f"on_row('{name}')" for key, name in ON_ROW.items()})

    def __init__(self, api: Api, url: str) -> None:
        super().__init__(api, url)
        # By task rather than by row, so that a draft outlives the gate or run that it was meant for.
        self._drafts: dict[str, str] = {}
        self._being_sent: set[str] = set()

    @property
    def drafts(self) -> dict[str, str]:
        self._keep_draft()
        return {about: text for about, text in self._drafts.items() if text.strip()}

    def show_hints(self) -> None:
        hints = {"n": "new"}
        if self.focused is self.composer:
            hints = {"Enter": "send", "Ctrl+J": "new line", "Esc": "keep as a draft"}
            hints |= {"Tab": "send as…"} if len(self.composer.modes) > 1 else {}
        elif self.focused is self.words:
            hints = {"Enter": "keep the filter", "Esc": "clear it"}
        else:
            if self.board and (row := self.current.selected):
                hints |= _hints_for(self.board, row)
            hints |= {"/": "filter", "?": "keys", "q": "quit"}
        parts = [Content.assemble((key, "bold"), (f" {what}", "dim")) for key, what in hints.items()]
        self.hints.update(Content("  ").join(parts), layout=False)

    def action_new(self) -> None:
        self._compose_as("new task", [writes.new_task()])

    def action_on_row(self, name: str) -> None:
        self.tell()
        if not self.board:  # The board is still loading.
            return
        if not (row := self.current.selected):
            self.tell("Select a row first, or press n to create a task.")
        elif name in ("comment", "enroll") and not row.task_id:
            self.tell("Select a task first.")
        else:
            getattr(self, f"_{name}")(self.board, row)

    def _write(self, board: Board, row: Row, label: str = "") -> None:
        modes = writes.composer_modes(board, row)
        if modes:
            self._compose_as(_about(row), modes, next((n for n, mode in enumerate(modes) if mode.label == label), 0))
        else:
            self.tell("To start it, select a task and press e.")

    def _steer(self, board: Board, row: Row) -> None:
        if row.kind != "gate" and any(mode.label == "Steer" for mode in writes.prompts(board, row)):
            self._write(board, row, "Steer")
        else:
            self.tell("Select a task or run with an agent at work to steer it.")

    def _comment(self, board: Board, row: Row) -> None:
        if row.kind == "gate":
            self._compose_as(_about(row), [writes.comment(row.record["task_id"])])
        else:
            self._write(board, row, "Comment")

    def _resume(self, board: Board, row: Row) -> None:
        if row.kind == "run" and not row.record["visit_id"]:
            self._offer(title_of(row), [writes.retry(row.record)])
        elif row.task_id:
            self._compose_as(_about(row), [writes.resume(row.task_id)])
        else:
            self.tell("Select a task first.")

    def _abort(self, board: Board, row: Row) -> None:
        if found := writes.aborts(board, row):
            self._offer(f"{title_of(row)}: the work so far stays", found)
        else:
            self.tell("Nothing is running there.")

    def _approve(self, board: Board, row: Row) -> None:
        if gates := board.gates_of(row):
            label = "Write an answer…" if gates[0]["kind"] == "question" else "With a note…"
            typed = partial(self._compose_as, _about(row), writes.typed_answers(gates[0]))
            self._offer(gates[0]["title"], writes.answers(gates[0]), (label, typed))
        elif row.task_id:
            self._offer(f"Task #{row.task_id} {row.record.get('title', '')}", [writes.approve(row.task_id)])
        else:
            self.tell("There is nothing to approve there.")

    def _enroll(self, board: Board, row: Row) -> None:
        repositories = row.record.get("repository_ids")
        usable = {
            each["name"]: writes.enroll(row.task_id or 0, each)
            for each in board.workflows
            if repositories is None or each["repository_id"] in (None, *repositories)
        }
        self._offer(f"Enroll #{row.task_id} in", list(usable.values()))

    def _offer(self, question: str, found: list[Write], *more: Choice) -> None:
        """Offer changes in a menu. Every change is picked from one, which keeps its subject while the lists move."""
        self.ask(question, [*((each.label, partial(self.send, each)) for each in found), *more])

    def _compose_as(self, about: str, modes: list[Write], place: int = 0) -> None:
        self.tell()
        self._keep_draft()
        self.composer.read_only = about in self._being_sent
        self.composer.open(about, modes, place, self._drafts.get(about, ""))

    def _keep_draft(self) -> None:
        if self.composer.about:
            self._drafts[self.composer.about] = self.composer.text

    def _put_composer_away(self) -> None:
        self._keep_draft()
        self.composer.about, self.composer.display = "", False

    def action_close_composer(self) -> None:
        self._put_composer_away()
        self.action_go(str(self.current.id))

    def on_descendant_blur(self, event: events.DescendantBlur) -> None:
        is_composer = event.widget is self.composer and self.composer.is_attached  # On exit it may be gone already.
        if is_composer and self.composer.screen.focused not in (None, self.composer):
            self._put_composer_away()

    def action_send(self) -> None:
        about, text, mode = self.composer.about, self.composer.text, self.composer.mode
        if about not in self._being_sent and (text.strip() or mode.may_be_blank):
            self._being_sent.add(about)
            self.composer.read_only = True
            self.send(mode, text, about)

    @work(group="writes")
    async def send(self, write: Write, text: str = "", about: str = "") -> None:
        self.tell("Sending…")
        try:
            answer = await call(self.api.post, write.path, write.body_with(text))
        except Failure as failure:
            self.tell(str(failure), is_refusal=True)
        else:
            self._after(write, answer, about)
        self._being_sent.discard(about)
        self.composer.read_only = self.composer.about in self._being_sent
        self.watch_board()

    def _after(self, write: Write, answer: JsonObject, about: str) -> None:
        has_waited = about == self.composer.about
        if about and has_waited:
            self.action_close_composer()
        self._drafts.pop(about, None)
        self.tell(write.done.format_map(answer))
        if write.makes and has_waited:
            self.lists[f"{write.makes}s"].awaited = (write.makes, answer["id"])
            self.shown = Filter() if write.makes == "task" else self.shown
            self.action_go(f"{write.makes}s")


def _about(row: Row) -> str:
    return f"#{row.task_id}" if row.task_id else "no task"


def _hints_for(board: Board, row: Row) -> dict[str, str]:
    modes, gates = writes.composer_modes(board, row), board.gates_of(row)
    hints = {"a": "answer"} if gates else {}
    if modes:
        hints["Enter"] = "write" if row.kind == "gate" else modes[0].label.lower()
    if row.kind == "task" and board.run_of(row):
        hints["t"] = "watch"
    if writes.aborts(board, row):
        return hints | ({"s": "steer"} if board.run_of(row) and not gates else {}) | {"x": "abort"}
    if row.kind == "run" and row.record["status"] in ("failed", "cancelled"):
        return hints | {"r": "retry"}
    return hints | ({"e": "enroll", "a": "approve"} if row.kind == "task" and not gates else {})
