"""Reads a failed command's output: which program it missed, and whether two runs failed in the same way."""

import re
from collections import Counter

from agents.processes.models import Process

NAME = r"[\w@./+-]+"
MISSING = re.compile(
    "|".join(
        (
            rf"(?:\d|sh): ({NAME}): (?:command )?not found$",
            rf"line \d+: ((?:/|\S*\.venv/|\S*node_modules/){NAME}): No such file or directory$",
            rf"make(?:\[\d+\])?: ({NAME}): (?:No such file or directory|Command not found)$",
            rf"env: ['‘]?({NAME})['’]?: No such file or directory$",
            rf"Failed to spawn: `({NAME})`",
            rf"[Cc]ommand not found: ({NAME})$",
            rf'Command "({NAME})" not found',
            rf"python[\d.]*: No module named ({NAME})$",
            rf"no such command: `({NAME})`",
            r"missing packages and no YES option: \[\"(@?[\w./-]+)",
            rf"^`({NAME})` not found\.",
            r"Cannot find module '[^']*node_modules/((?:\.bin/|@[\w.-]+/)?[\w.-]+)",
        )
    ),
    re.MULTILINE,
)
LAST_LINES = 25
NO_NETWORK = re.compile(
    r"ENOTFOUND|EAI_AGAIN|ECONNRE(FUSED|SET)|ETIMEDOUT|ENOSPC|No space left|Read-only file system|EROFS|dns error"
    r"|[Cc]ould not resolve host|name resolution|Connection (refused|reset|timed out)|certificate verify failed"
)
TROUBLE = re.compile(
    r"fail|error|panic|not ok|assert|exception|traceback|[✗✘✕✖×●]|^E |^\s*\d+\) |:\d+:\d+", re.IGNORECASE
)
# Totals, and the names of passing tests, differ between two runs that fail in the same way.
SAYS_NOTHING = re.compile(r"[✓✔√]|\bPASS(ED)?\b|^\s*ok\b|\.\.\. ok$|\d+ (tests? )?pass(ed|ing)|\[ *\d+%\]$|\d+%? +\| ")
# What Make and package managers say of any command that failed.
OF_THE_WRAPPER = re.compile(r"g?make(\[\d+\])?: \*\*\* \[|.*\bELIFECYCLE\b|error Command failed with exit code")
CHANGING = re.compile(
    r"(?<![\w.])/(?:tmp|var|private)/\S+|\S+\.log\b|0x[0-9a-f]+|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}|\b[0-9a-f]{7,}\b|\b\d[\d.,:]*\s?(?:[mµn]?s\b)?"
)
PROGRESS = re.compile(r"\s*(Compiling|Checking|Download(ing|ed)|Collecting|go: downloading|# Subtest:|=== RUN) ")
# How pytest, unittest, Go, Cargo, TAP, Jest, Vitest and Node name a test that failed.
FAILED_TEST = re.compile(
    r"(?:FAILED|ERROR) (\S+\.py\S*)|(?:FAIL|ERROR): (\w+ \(.+\))|\s*--- FAIL: (\S+)|FAIL\s+(\S+ \[\w+ failed\])"
    r"|test (.+) \.\.\. FAILED|\s*not ok \d+ - (.+)|\s*● (?!Console$)(.+)| FAIL +(.+)|\s*✖ (.+) \([\d.]+ms\)"
)
NO_TEST = re.compile(r"^(Ran 0 tests|[#ℹ] tests 0|\s*0 passing|No tests? (files )?found)\b", re.MULTILINE)
SOME_TESTS = re.compile(r"Ran [1-9]|tests [1-9]|[1-9]\d* pass(ed|ing)")
NOTHING_TO_RUN = re.compile(
    r"no tests ran|ERROR: (file or directory )?not found|^=* ?\d+ deselected in |No tests? (files )?found|NO TESTS RAN"
    r"|No rule to make target|Missing script|can't open file|[Cc]annot open|No such file or directory|Could not find '"
    r"|Cannot find module|Failed to import test module|has no attribute '(test|Test)",
    re.MULTILINE,
)
TOO_LITTLE_COVERAGE = re.compile(
    r"Required test coverage of .* not reached|Coverage failure: total|coverage threshold for .* not met"
    r"|Coverage for .* does not meet .*threshold|coverage does not meet threshold"
)
TEST_NAME = re.compile(r"\b(?:test_\w+|Test[A-Z]\w+|\w+_test)\b|[\w.-]+\.(?:test|spec)\.\w+")


def missing_program(process: Process) -> str:
    """Return the program that a command did not find, if that is how it ended."""
    ending = "\n".join(line[:500] for line in process.log.splitlines()[-LAST_LINES:])
    matches = MISSING.finditer(ending) if process.exit_code else ()
    names = (next(filter(None, match.groups())) for match in matches)
    # A relative path is the work's own file.
    return next((name for name in names if not name.startswith("./") or "node_modules" in name or ".venv" in name), "")


def ran_no_test(process: Process) -> bool:
    return bool(NO_TEST.search(process.log)) and not SOME_TESTS.search(process.log)


def finds_nothing_to_run(process: Process) -> bool:
    return bool(process.error and NOTHING_TO_RUN.search(process.log) and not SOME_TESTS.search(process.log))


def only_misses_coverage(process: Process) -> bool:
    has_failed_test = any(FAILED_TEST.match(line) for line in _lines(process))
    return bool(TOO_LITTLE_COVERAGE.search(process.log)) and not has_failed_test


def blames_the_machine(process: Process) -> bool:
    return bool(NO_NETWORK.search(process.log[-20_000:]))


def fail_alike(one: Process, other: Process) -> bool:
    return (
        bool(one.error) and (one.exit_code, _failures(one)) == (other.exit_code, _failures(other)) and bool(other.error)
    )


def failing_tests(process: Process) -> set[str]:
    return {name for line in _troubled_lines(process) for name in TEST_NAME.findall(line)}


def _failures(process: Process) -> Counter[str]:
    """Count the failed tests, else the lines that tell of trouble or come last, less what changes in each run."""
    if named := [match for line in _lines(process) if (match := FAILED_TEST.match(line))]:
        return Counter({next(filter(None, match.groups())) for match in named})
    own = [line for line in _troubled_lines(process) if not OF_THE_WRAPPER.match(line)]
    lines = own or _lines(process)[-LAST_LINES:]
    return Counter(" ".join(re.sub(r"([^\w\s])\1+", r"\1", CHANGING.sub("", line)).split()) for line in lines)


def _troubled_lines(process: Process) -> list[str]:
    return [line for line in _lines(process) if TROUBLE.search(line) and not SAYS_NOTHING.search(line)]


def _lines(process: Process) -> list[str]:
    return [
        line[:500]
        for line in process.log.replace(process.cwd, "").splitlines()
        if line.strip() and not PROGRESS.match(line)
    ]
