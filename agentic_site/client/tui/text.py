"""Text with its style kept beside it, so that nothing in it is ever read as markup."""

from agentic_site.client.cli.output import CONTROLS

# Words, and a Rich style.
Span = tuple[str, str]

# Marks that reorder text could disguise a command, and half a surrogate pair cannot be printed.
UNPRINTABLE = CONTROLS | dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000)], "�")
BLANK: Span = ("", "")
MARKS: dict[str, Span] = {
    "open": ("○", ""),
    **dict.fromkeys(("in_progress", "running", "working", "verifying", "landing"), ("●", "cyan")),
    **dict.fromkeys(("in_review", "waiting", "parked", "asking", "pull_request_feedback"), ("◆", "yellow")),
    **dict.fromkeys(("ready_to_review", "ready_to_merge"), ("◉", "magenta")),
    "pull_request_open": ("↑", "green"),
    "behind": ("↓", "yellow"),
    **dict.fromkeys(("blocked", "queued", "pending"), ("◌", "dim")),
    **dict.fromkeys(("done", "succeeded", "landed"), ("✓", "green")),
    **dict.fromkeys(("failed", "checks_failing", "conflict", "pull_request_red"), ("✗", "red")),
}


def plain(text: str) -> str:
    return text.translate(UNPRINTABLE)


def one_line(text: str) -> str:
    return " ".join(plain(text[:300]).split())


def lines(text: str, style: str = "") -> list[Span]:
    return [(line, style) for line in plain(text).splitlines()]


def section(title: str, body: list[Span]) -> list[Span]:
    return [BLANK, (title, "bold"), *body] if body else []


def facts(*parts: object) -> list[Span]:
    return lines(" · ".join(str(part) for part in parts if part), "dim")


def mark(status: str) -> Span:
    return MARKS.get(status, ("–", "dim"))
