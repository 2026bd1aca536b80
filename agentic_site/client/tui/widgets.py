"""The screen's parts. Lists and the pane draw only the lines in view, so their length costs little."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import TextArea

from agentic_site.client.tui.board import Row
from agentic_site.client.tui.text import BLANK, Span, one_line
from agentic_site.client.tui.writes import Write


def keys(actions: dict[str, str]) -> list[BindingType]:
    """Bind keys with priority: each acts before the next is read, so keys typed ahead land where they should."""
    return [Binding(key, action, priority=True) for key, action in actions.items()]


PLACEHOLDERS = {
    "line": "Fix login #bug !high due:fri",
    "prompt": "What should the agent do?",
    "note": "What should the agent know?",
    "text": "Markdown",
}
MOVES = {"j,down": "move(1)", "k,up": "move(-1)", "g,home": "move(-1000000)", "G,end": "move(1000000)"}


def strip_of(spans: list[Span], width: int, style: str = "") -> Strip:
    strip = Strip([Segment(text, Style.parse(style or own)) for text, own in spans])
    if strip.cell_length > width > 0:
        strip = Strip.join([strip.crop(0, width - 1), Strip([Segment("…", Style.parse(style))])])
    return strip.adjust_cell_length(width, Style.parse(style))


@lru_cache(maxsize=4096)
def wrapped(text: str, width: int) -> list[str]:
    if text.isascii() and len(text) <= width and "\t" not in text:
        return [text]
    return [line.plain for line in Content(text).expand_tabs(4).wrap(width)]


class Rows(ScrollView, can_focus=True):
    """A list whose selection stays with its row when others come and go."""

    class Clicked(Message):
        pass

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.rows: list[Row] = []
        self.index, self.when_empty = 0, "Loading…"
        # A row that was just made, to select once it is listed.
        self.awaited: tuple[str, int | str] | None = None

    @property
    def selected(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    def show(self, rows: list[Row], when_empty: str = "") -> None:
        places = {row.key: place for place, row in enumerate(rows)}
        wanted = self.awaited if self.awaited in places else self.selected and self.selected.key
        self.rows, self.when_empty, self.awaited = rows, when_empty, None
        self.virtual_size = Size(0, len(rows))
        self.select(places.get(wanted, self.index) if wanted else 0)

    def select(self, index: int) -> None:
        self.index = max(0, min(index, len(self.rows) - 1))
        self.on_resize()
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.select(offset.y + self.scroll_offset.y)
            self.post_message(self.Clicked())

    def on_resize(self) -> None:
        if self.is_mounted:
            self.scroll_to_region(Region(0, self.index, 1, 1), animate=False, immediate=True, force=True)

    def render_line(self, y: int) -> Strip:
        place, width = y + self.scroll_offset.y, self.size.width
        if place >= len(self.rows):
            return strip_of([(self.when_empty if not place else "", "dim")], width)
        is_selected = place == self.index and self.has_class("current")
        return strip_of(self.rows[place].spans, width, "reverse" if is_selected else "")


class Pane(ScrollView, can_focus=False):
    """A scrolling pane of wrapped lines. With `follows`, it stays at their end unless it was scrolled away."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self.lines: list[Span] = []
        self._wrapped: list[Span] = []
        self._follows = self._is_at_end = False

    def begin(self, title: str, lines: list[Span], follows: bool = False) -> None:
        self.border_title, self.lines = Content(title), lines
        self.scroll_to(y=0, animate=False, immediate=True)
        self._follows = self._is_at_end = follows
        self.on_resize()

    def show(self, lines: list[Span]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.on_resize()

    def on_resize(self) -> None:
        width, is_at_end = max(self.scrollable_content_region.width, 10), self._is_at_end
        self._wrapped = [(part, style) for text, style in self.lines for part in wrapped(text, width)]
        self.virtual_size = Size(0, len(self._wrapped))
        if is_at_end:
            self.scroll_to(y=self.max_scroll_y, animate=False, immediate=True, force=True)
        self._is_at_end = is_at_end
        self._say_if_more()
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._is_at_end = self._follows and new_value >= self.max_scroll_y
        self._say_if_more()

    def render_line(self, y: int) -> Strip:
        place = y + self.scroll_offset.y
        return strip_of([self._wrapped[place] if place < len(self._wrapped) else BLANK], self.size.width)

    def _say_if_more(self) -> None:
        below = self.max_scroll_y - self.scroll_offset.y
        self.border_subtitle = f"{below} more ↓ PgDn" if below > 0 else ""


class Composer(TextArea):
    """The text box. Its modes are fixed when it opens, so that Enter never changes its meaning meanwhile."""

    about = ""
    modes: list[Write] = []
    place = 0

    @property
    def mode(self) -> Write:
        return self.modes[self.place]

    def open(self, about: str, modes: list[Write], place: int, draft: str) -> None:
        self.about, self.modes, self.place, self.text, self.display = about, modes, place, draft, True
        self.border_subtitle = Content(about)
        self.move_cursor(self.document.end)
        self._turn(0)
        self.screen.set_focus(self)

    async def on_key(self, event: events.Key) -> None:
        """Handle the composer's own keys. Bindings would overtake the letters that are still on their way."""
        if event.key in ("enter", "escape"):
            await self.app.run_action("send" if event.key == "enter" else "close_composer")
        elif event.key in ("tab", "shift+tab"):
            self._turn(1 if event.key == "tab" else -1)
        elif event.key in ("ctrl+j", "shift+enter") and not self.read_only:
            self.insert("\n")
        else:
            return
        event.prevent_default().stop()

    def _turn(self, by: int) -> None:
        self.place = (self.place + by) % len(self.modes)
        labels = [
            Content.styled(f" {one_line(mode.label)} ", "reverse" if mode is self.mode else "dim")
            for mode in self.modes
        ]
        self.border_title = Content("").join(labels)
        self.placeholder = PLACEHOLDERS[self.mode.typed]
