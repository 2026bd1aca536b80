"""Makes text from outside safe to store, and cuts it to length."""

import re

MAX_TEXT = 32_000


_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_TERMINAL_CODES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,4000}(?:\x07|\x1b\\)|[()][0-9A-B]|[=>78M])")


def storable(text: str) -> str:
    """Replace NUL and lone surrogates, which databases refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def without_colours(text: str) -> str:
    return _TERMINAL_CODES.sub("", text)


def clip(text: str, limit: int = MAX_TEXT) -> str:
    """Cut the middle out of a long text, and say there how much was cut."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}{left_out(len(text) - 2 * half)}{text[-half:]}"


def left_out(characters: int) -> str:
    return f"\n[… {characters:,} characters left out …]\n"


# What a progress bar has drawn over.
OVERWRITTEN = re.compile(r"^.*\r(?=[^\r\n])", re.MULTILINE)


def plain(output: str) -> str:
    """Return a terminal's output as storable text, without colours or what was drawn over."""
    return storable(OVERWRITTEN.sub("", without_colours(output)).replace("\r", ""))
