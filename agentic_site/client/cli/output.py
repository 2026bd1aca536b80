"""Printing a result as JSON, text or Markdown."""

from __future__ import annotations

import json
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from agentic_site.client.http import Json, JsonObject

    # Takes the result and whether Markdown is wanted.
    Show = Callable[[Json, bool], str]

CELL_WIDTH = 80
# Text from agents and the web must not move the cursor or talk to the terminal.
CONTROLS = dict.fromkeys(set(range(32)) - {9, 10} | set(range(127, 160)))


def say(message: str) -> None:
    print(message.translate(CONTROLS), file=sys.stderr, flush=True)


def is_at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def agrees(question: str) -> bool:
    """Ask the person at the terminal. Anything but a yes is a no."""
    write(f"{question} [y/N] ")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def write(text: str) -> None:
    sys.stdout.buffer.write(text.translate(CONTROLS).encode(sys.stdout.encoding, "replace"))
    sys.stdout.flush()


def emit(result: object, format: str, show: Show | None) -> None:
    if format == "json":
        print(json.dumps(result, indent=2 if sys.stdout.isatty() else None))
    elif result == []:
        say("None.")
    else:
        write((show or fields())(result, format == "md") + "\n")


def fields(*names: str) -> Show:
    """Return a printer of one object, a field a line, which leaves out empty fields."""

    def show(record: JsonObject, markdown: bool) -> str:
        filled = {name: _plain(record[name]) for name in names or record if _plain(record[name])}
        if markdown:
            return "\n".join(f"- **{name}**: {text}" for name, text in filled.items())
        width = max(map(len, filled), default=0) + 2
        return "\n".join(name.ljust(width) + text.replace("\n", "\n" + " " * width) for name, text in filled.items())

    return show


def table(*names: str, whole: tuple[str, ...] = ("path", "url")) -> Show:
    """Return a printer of a list, a row a line. It cuts long cells, except in the columns named `whole`."""

    def cell(row: JsonObject, name: str) -> str:
        text = " ".join(_plain(row[name]).split())
        return text if len(text) <= CELL_WIDTH or name in whole else text[: CELL_WIDTH - 1] + "…"

    def show(rows: list[JsonObject], markdown: bool) -> str:
        cells = [[cell(row, name) for name in names] for row in rows]
        if markdown:
            lines = [list(names), ["---"] * len(names), *cells]
            return "\n".join("| " + " | ".join(text.replace("|", "\\|") for text in line) + " |" for line in lines)
        lines = [[name.upper() for name in names], *cells]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    return show


def section(title: str, body: str, markdown: bool) -> str:
    return f"\n\n{'## ' + title if markdown else title.upper()}\n{body}" if body else ""


def _plain(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_plain(each)}" for key, each in value.items() if _plain(each))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str) and len(value) in (20, 27) and value[10] == "T" and value.endswith("Z"):
        return _local_time(value)
    return "" if value is None else str(value)


def _local_time(text: str) -> str:
    from datetime import datetime  # noqa: PLC0415 - the CLI's quick start

    try:
        return f"{datetime.fromisoformat(text).astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return text
