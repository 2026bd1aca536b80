"""Builds the rows that show one file's diff."""

import re
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString

from reviews.diffs.blobs import lines_of, read_blob, size_of
from reviews.diffs.highlighting import Span, Tokens, as_html, changed_words, tokenise
from tasks.lib.git import git

if TYPE_CHECKING:
    from reviews.comments.models import LineComment

CONTEXT = 3
# More is shown only when asked for, and never more than the second.
LARGE_LINES, MAX_LINES = 1500, 20_000
LARGE_BYTES = 500_000
# A longer file is highlighted a hunk at a time, which can misread one that starts inside a string.
WHOLE_FILE_LINES = 1500
HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
# The lines that go and the lines that come, each counted from 0.
Edit = tuple[range, range]


@dataclass
class Line:
    kind: str
    old: int | None
    new: int | None
    html: SafeString
    comments: list["LineComment"] = field(default_factory=list)


@dataclass
class Hunk:
    # Unchanged lines that are left out before it.
    skipped: int
    # Each an old line and a new one, side by side. An unchanged line is both.
    pairs: list[tuple[Line | None, Line | None]] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)


@dataclass
class FileDiff:
    hunks: list[Hunk] = field(default_factory=list)
    is_binary: bool = False
    # It waits to be asked for.
    is_large: bool = False
    left_out: int = 0
    has_more: bool = False
    old_size: int = 0
    new_size: int = 0
    # “added” or “removed”, if the line break at its end was.
    final_newline: str = ""


def read_diff(
    store: str, name: str, old_blob: str, new_blob: str, is_asked_for: bool = False, is_whole: bool = False
) -> FileDiff:
    diff = FileDiff(old_size=size_of(store, old_blob), new_size=size_of(store, new_blob))
    if not is_asked_for and max(diff.old_size, diff.new_size) > LARGE_BYTES:
        diff.is_large = True
        return diff
    data = read_blob(store, old_blob), read_blob(store, new_blob)
    if any(b"\0" in each[:8000] for each in data):
        diff.is_binary = True
        return diff
    old, new = map(lines_of, data)
    if all(line.endswith("\r") for line in [*old[:-1], *new[:-1]]):  # Else a CR may be what changed, so it shows.
        old, new = ([line.removesuffix("\r") for line in side] for side in (old, new))
    edits = (
        _edits(store, old_blob, new_blob) if old and new else [(range(len(old)), range(len(new)))] if old or new else []
    )
    if not is_asked_for and sum(len(gone) + len(come) for gone, come in edits) > LARGE_LINES:
        diff.is_large = True
        return diff
    if all(data) and data[0].endswith(b"\n") != data[1].endswith(b"\n"):
        diff.final_newline = "added" if data[1].endswith(b"\n") else "removed"
    _Builder(diff, name, old, new).build(edits, len(new) if is_whole else CONTEXT)
    return diff


def _edits(store: str, old_blob: str, new_blob: str) -> list[Edit]:
    def lines(start: str, count: str) -> range:
        return range(int(start) - (count != "0"), int(start) - (count != "0") + int(count or 1))

    plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--text")
    options = (*plain, "--unified=0", "--inter-hunk-context=0", "--histogram")
    patch = git(store, "diff", *options, old_blob, new_blob, env={"GIT_DIFF_OPTS": ""})
    return [(lines(*each[:2]), lines(*each[2:])) for each in HEADER.findall(patch)]


class _Builder:
    def __init__(self, diff: FileDiff, name: str, old: list[str], new: list[str]) -> None:
        self.diff, self.name, self.sides, self.room = diff, name, (old, new), MAX_LINES
        self.tokens = [tokenise(name, side) if len(side) <= WHOLE_FILE_LINES else None for side in self.sides]

    def build(self, edits: list[Edit], context: int) -> None:
        old_at = new_at = 0
        for gone, come in edits:
            gap, tail = come.start - new_at, context if self.diff.hunks else 0
            if self.diff.hunks and gap <= 2 * context:
                self._same(old_at, new_at, gap)
            else:
                self._same(old_at, new_at, tail)
                lead = min(context, gap)
                self.diff.hunks += [Hunk(gap - tail - lead)] if self.room else []
                self._same(gone.start - lead, come.start - lead, lead)
            self._changed(gone, come)
            old_at, new_at = gone.stop, come.stop
        rest = len(self.sides[1]) - new_at if edits else 0
        self._same(old_at, new_at, min(context, rest))
        self.diff.has_more = rest > context

    def _same(self, old_at: int, new_at: int, count: int) -> None:
        for step, tokens in enumerate(self._take(1, range(new_at, new_at + count))):
            line = Line("same", old_at + step + 1, new_at + step + 1, as_html(tokens, []))
            self.diff.hunks[-1].lines.append(line)
            self.diff.hunks[-1].pairs.append((line, line))

    def _changed(self, gone: range, come: range) -> None:
        old, new = self._take(0, gone), self._take(1, come)
        words = [
            changed_words(self.sides[0][left], self.sides[1][right])
            for left, right in zip(gone[: len(old)], come, strict=False)
        ]
        marks: list[tuple[list[Span], list[Span]]] = words + [([], [])] * max(len(old), len(new))
        removed = [
            Line("removed", at + 1, None, as_html(each, mark[0]))
            for at, each, mark in zip(gone, old, marks, strict=False)
        ]
        added = [
            Line("added", None, at + 1, as_html(each, mark[1]))
            for at, each, mark in zip(come, new, marks, strict=False)
        ]
        self.diff.hunks[-1].lines += [*removed, *added]
        self.diff.hunks[-1].pairs += zip_longest(removed, added)

    def _take(self, side: int, lines: range) -> list[Tokens]:
        taken = slice(lines.start, lines.start + min(len(lines), self.room))
        self.diff.left_out += max(len(lines) - self.room, 0)
        self.room -= taken.stop - taken.start
        whole = self.tokens[side]
        return whole[taken] if whole is not None else tokenise(self.name, self.sides[side][taken])
