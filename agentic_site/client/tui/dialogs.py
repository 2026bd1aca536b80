"""The dialogs that open over the screen: a menu, and the list of keys."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.content import Content
from textual.screen import ModalScreen

from agentic_site.client.tui.board import Row
from agentic_site.client.tui.text import lines, one_line
from agentic_site.client.tui.widgets import MOVES, Pane, Rows, keys

Choice = tuple[str, Callable[[], object]]

MOST_CHOICES_IN_VIEW = 10
KEYS = """\
1 2 3 4  Tab     Tasks, runs, workflows, gates
j k  ↓ ↑  g G    Down, up, first, last
J K  PgDn PgUp   Scroll the right-hand pane
z                Give that pane the whole width
/  f  Esc        Filter tasks by words, by state; clear
t                Go from a task to its run, and back

n                New task
Enter            Write what fits: prompt, follow-up, answer
s  c             Steer the agent; comment
e                Enroll the task in a workflow
r                Resume its workflow, or retry the run
x                Abort the run or the workflow
a                Answer the gate, or else approve the task

While writing    Enter sends, Ctrl+J breaks the line,
                 Tab changes what it is sent as,
                 Esc keeps it as a draft

q                Quit. Agents go on working."""


class Menu(ModalScreen[None]):
    BINDINGS = keys(MOVES | {"escape": "dismiss", "enter": "choose"} | {str(n + 1): f"choose({n})" for n in range(9)})

    def __init__(self, question: str, choices: list[Choice]) -> None:
        super().__init__()
        self.choices, self.rows = choices, Rows("menu").add_class("current")
        self.rows.border_title = Content(one_line(question))
        self.rows.border_subtitle = "Enter chooses · Esc goes back"
        self.rows.styles.height = self.height = min(len(choices), MOST_CHOICES_IN_VIEW) + 2
        labels = enumerate((one_line(label) for label, _action in choices), 1)
        self.rows.rows = [Row("choice", n, [(f"{n} " if n < 10 else "  ", "dim"), (text, "")]) for n, text in labels]

    def compose(self) -> ComposeResult:
        yield self.rows

    def on_mount(self) -> None:
        self.rows.show(self.rows.rows)

    def action_move(self, by: int) -> None:
        self.rows.select(self.rows.index + by)

    def action_choose(self, place: int | None = None) -> None:
        place = self.rows.index if place is None else place
        if place < len(self.choices):
            self.dismiss()
            self.choices[place][1]()


class Keys(ModalScreen[None]):
    BINDINGS = keys({"escape,question_mark,enter": "dismiss"})

    def compose(self) -> ComposeResult:
        yield Pane("keys")

    def on_mount(self) -> None:
        pane = self.query_one(Pane)
        pane.can_focus = True
        pane.begin("Keys (Esc goes back)", lines(KEYS))
        pane.focus()
