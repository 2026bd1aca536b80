"""Tells whether a change to a test, or to its helpers or data, only adds to what is tested."""

import contextlib
import os
import re

from reviews.diffs import file_names
from reviews.verification.integrity import braced_tests, python_tests

SNAPSHOT = re.compile(r"^(?=exports\[|# name: )", re.MULTILINE)
STARTS_A_TEST = re.compile(
    r"\s*(@test|(async )?def test|(public )?function test|test|it|describe|context|assert|expect|check)"
)
WEAKENS = re.compile(
    r"\b(x?skip\w*|xit|pending|focus|autouse|pytest_\w+|pytestmark|trap|alias|return|set \+e)\b"
    r"|\bexit\b(?!\W*[1-9])|^\s*(true|:)\s*$"
)
DEFINES = re.compile(r"(?m)^\s*(?:(?:def|function|sub) +(\w+)|(\w+) *\(\) *\{|(\w+)=)")
DOCTEST = re.compile(r"(?m)^[ \t]*>>> .*(?:\n[ \t]*(?!>>> |\"\"\"|''')\S.*)*")
HAS_CASES = re.compile(
    r"(?m)^(async )?def test_\w+\(.*\n(?s:.*)^\s+assert\b|^class \w+\(.*TestCase\):(?s:.*?)def test"
    r"|(from |require\()['\"](node:test|bun:test|vitest|@jest/globals)['\"]"
)


def only_adds(path: str, old: str, new: str) -> bool:
    suffix = path.rpartition(".")[2]
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        if suffix == "py":
            return python_tests.only_adds(old, new)
        if suffix in braced_tests.LEXERS:
            return braced_tests.only_adds(suffix, old, new)
    if suffix in ("snap", "snapshot", "ambr"):
        return _keeps_snapshots(old, new)
    if file_names.CODE.search(path):
        return _adds_tests_by_lines(path, old, new)
    is_input = not file_names.EXPECTED.search(path) and not file_names.LEFT_OUT.search(os.path.basename(path))
    return is_input and _added_lines(old, new) is not None


def is_harmless(path: str, new: str) -> bool:
    """Return whether a new file leaves the existing tests alone."""
    suffix, name = path.rpartition(".")[2], os.path.basename(path)
    if name in ("conftest.py", "__init__.py"):  # These are loaded for the tests around them.
        return only_adds(path, "", new)
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        if suffix == "py":
            return python_tests.is_harmless(new)
        if suffix in braced_tests.LEXERS and file_names.holds_cases(path):
            return braced_tests.is_harmless(suffix, new)
    return "__mocks__/" not in path  # Jest uses some of those unasked.


def keeps_inline_tests(path: str, old: str, new: str, has_doctests: bool) -> bool:
    """Return whether a source file keeps its Rust tests or its doctests."""
    if path.endswith(".rs") and "test" in old:
        with contextlib.suppress(RecursionError):
            return braced_tests.only_adds_inline(old, new)
        return False
    before, after = ({" ".join(each.split()) for each in DOCTEST.findall(text)} for text in (old, new))
    return not has_doctests or before <= after


def _keeps_snapshots(old: str, new: str) -> bool:
    before, after = ([each.strip() for each in SNAPSHOT.split(text)] for text in (old, new))
    titles = [each.partition("\n")[0].partition("] = ")[0] for each in after]
    return set(before) <= set(after) and len(set(titles)) == len(titles)


def _adds_tests_by_lines(path: str, old: str, new: str) -> bool:
    """Judge a language that is not parsed: each run of new lines must start a test, or come last."""
    old, new = (re.sub(r"(?m)^\s*#(?!!).*", "", text) for text in (old, new))
    if (runs := _added_lines(old, new)) is None:
        return False
    text = "\n".join(line for run in runs for line in run)
    before, added = ({"".join(each) for each in DEFINES.findall(side)} for side in (old, text))
    # A shell script's result is that of its last line, unless it stops at a failure.
    is_shell = path.endswith("sh") and not re.search(r"(?m)^(set|#!.*) -\w*e|\b(exit|fail)\b.*\s*\Z", old)
    is_placed = not (is_shell and runs[-1]) and all(STARTS_A_TEST.match(run[0]) for run in runs[:-1] if run)
    return is_placed and before.isdisjoint(added) and not any(map(WEAKENS.search, text.splitlines()))


def _added_lines(old: str, new: str) -> list[list[str]] | None:
    """List the new lines before each old one, and last those after them all. None if an old line is gone."""
    before, after = ([line.rstrip(", \t") for line in text.splitlines() if line.strip()] for text in (old, new))
    runs: list[list[str]] = [[]]
    for line in after:
        if len(runs) <= len(before) and line == before[len(runs) - 1]:
            runs.append([])
        else:
            runs[-1].append(line)
    return runs if len(runs) > len(before) else None
