"""Counts the tests that a check ran: by the JUnit reports that it is asked for, and by the totals that it prints."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from junitparser import JUnitXml, JUnitXmlError, TestSuite

from agents.confinement.policy import for_process
from agents.hosts.placement import Placement
from agents.job_queue.places import HOME
from agents.processes.environment import in_a_shell
from agents.processes.models import Process
from agents.sandbox.choice import DOCKER, PODMAN, WRAPPER
from agents.toolchains.caches import Cache
from agents.toolchains.files import ProjectFiles
from agents.toolchains.programs import pinned_node, usual_path
from reviews.verification.integrity.command_tracer import CommandTrace
from reviews.verification.models import Step

REPORT, OUTPUT = "report", "output"
MOST_REPORTS, MOST_BYTES = 1000, 100_000_000
PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
VITEST = r"vitest(?: [\w./:=-]+)*"
ENDS_IN_A_SCRIPT = re.compile(
    rf"(?:cd \S+ && )?(?:(?:npx|pnpm exec) {VITEST}|(npm|pnpm|yarn|bun(?= run)) (?:run )?([\w:-]+))"
)
# The first with a JUnit reporter that NODE_OPTIONS can choose.
FIRST_NODE = (20, 11)
# Node counts a file that ran no test, as after an early exit, as one that passed.
FILE_AS_A_TEST = r"\S.*\.[cm]?[jt]sx?"
# The totals of pytest, Jest, Vitest, Cargo, Mocha and Bun, in words such as “3 passed”.
TOTALS = re.compile(
    r"^(?:=+ )?((?:\d+ [a-z ]+(?:, )?)+) in [\d.]+s|^ *Tests:? +(\d+ .*)|^test result: \w+\. (.*)"
    r"|^ +(\d+ (?:passing|pending|failing|pass|skip|todo|fail))(?: \(.*)?$",
    re.MULTILINE,
)
MEANINGS = {
    **dict.fromkeys(("passed", "passing", "pass", "xpassed"), "passed"),
    **dict.fromkeys(("skipped", "skip", "pending", "todo", "ignored", "xfailed"), "skipped"),
    **dict.fromkeys(("failed", "failing", "fail", "error", "errors", "cancelled"), "failed"),
}


class ReportRequest(NamedTuple):
    """The variables and arguments that make a check's test runner write JUnit reports."""

    env: dict[str, str]
    arguments: list[str]


@dataclass
class Counts:
    passed: int = 0
    skipped: int = 0
    failed: int = 0

    @property
    def tests(self) -> int:
        return self.passed + self.skipped + self.failed


@contextlib.contextmanager
def counting(step: Step, check: Process, store: str) -> Iterator[ReportRequest]:
    """Ask the block's check for JUnit reports, then store its counts on the step. `check` is its unsaved process."""
    folder = check.cwd
    # Another host and a wrapper's sandbox cannot reach the folder for reports.
    sandbox = for_process(check).kind
    can_report = Placement().for_process(check) == HOME and sandbox != WRAPPER
    (cache := Cache.of(store, folder)).open(folder)
    # New and outside the worktree, so no report in it is the work's own or an earlier run's.
    (reports := cache.notes / f"reports-{uuid4().hex}").mkdir()
    try:
        trace = CommandTrace(ProjectFiles.at_commit(store, step.tree), [check.command])
        # A container has a Node of its own.
        node = _node_version(folder) if "node --test" in trace.words and sandbox not in (DOCKER, PODMAN) else ()
        asking = ReportRequest(_variables(reports, trace, node), _arguments(reports, trace, check.command))
        yield asking if can_report else ReportRequest({}, [])
        found = {OUTPUT: printed(step.process.log)} | ({REPORT: reported(reports)} if can_report else {})
        step.counts = {source: counts and asdict(counts) for source, counts in found.items()}
        step.save(update_fields=["counts"])
    finally:
        shutil.rmtree(reports, ignore_errors=True)


def counts_of(step: Step) -> dict[str, Counts | None]:
    """Return a step's counts by their source. A source that was not asked for is left out."""
    return {source: Counts(**counts) if counts else None for source, counts in step.counts.items()}


def reported(folder: Path) -> Counts | None:
    """Add up the JUnit reports in a folder. None if it has no report that can be read."""
    outcomes: Counter[str] | None = None
    for file in sorted(folder.glob("*.xml"))[:MOST_REPORTS]:
        with contextlib.suppress(OSError, SyntaxError, JUnitXmlError):
            if file.is_file() and not file.is_symlink() and file.stat().st_size <= MOST_BYTES:
                report = JUnitXml.fromstring(file.read_bytes())
                # Node puts some cases at the top, beside the suites.
                cases = [*report.iterchildren(TestSuite.testcase), *(case for suite in report for case in suite)]
                outcomes = Counter(outcomes) + Counter(
                    "skipped" if case.is_skipped else "passed" if case.is_passed else "failed"
                    for case in cases
                    if not (
                        case.is_passed and case.classname == "test" and re.fullmatch(FILE_AS_A_TEST, case.name or "")
                    )
                )
    return None if outcomes is None else Counts(**outcomes)


def printed(output: str) -> Counts | None:
    """Add up the totals that test runners have printed. None if the output has none."""
    found = [
        (MEANINGS[word], int(number))
        for line in TOTALS.findall(output)
        for number, word in re.findall(r"(\d{1,9}) (\w+)", "".join(line))
        if word in MEANINGS
    ]
    of_node = re.findall(r"(?m)^[#ℹ] (pass|fail|cancelled|skipped|todo) (\d{1,9})$", output)
    found += [(MEANINGS[word], int(number)) for word, number in of_node]
    if of_node:
        found.append(("passed", -len(re.findall(rf"(?m)^(ok \d+ - |✔ ){FILE_AS_A_TEST}( \([\d.]+ms\))?$", output))))
    for ran, result in re.findall(r"(?m)^Ran (\d{1,9}) tests? in .*\n\n(.*)", output):
        others = [
            ("skipped" if "skipped" in word or "expected f" in word else "failed", int(number))
            for word, number in re.findall(r"([a-z ]+)=(\d{1,9})", result)
        ]
        found += [*others, ("passed", max(int(ran) - sum(number for _outcome, number in others), 0))]
    outcomes: Counter[str] = Counter()
    for outcome, number in found:
        outcomes[outcome] += number
    return Counts(**outcomes) if found else None


def _arguments(reports: Path, trace: CommandTrace, command: str) -> list[str]:
    """Return the command with Vitest's options for a report, if it ends in Vitest, which reads no variable for it."""
    if not (ending := ENDS_IN_A_SCRIPT.fullmatch(command)) or any("--reporter" in each for each in trace.words):
        return []
    scripts = [part for parts in trace.parts.values() for part in parts]
    if ending[1] and not (len(scripts) == 1 and re.fullmatch(rf"{re.escape(ending[2])}: {VITEST}", scripts[0])):
        return []
    options = ["--"] * (ending[1] == "npm") + ["--reporter=default", "--reporter=junit"]
    command += " " + shlex.join([*options, f"--outputFile.junit={reports}/vitest.xml"])
    return in_a_shell(command, ["-e", "-o", "pipefail"])


def _variables(reports: Path, trace: CommandTrace, node: tuple[int, ...]) -> dict[str, str]:
    """Return the variables that ask test runners for reports, unless the project has told one where to report."""
    env, words = {}, " ".join(trace.words)
    settings = (trace.text(os.path.join(each, name)) for each in trace.folders for name in PYTEST_SETTINGS)
    if "pytest" in trace.words and not any(re.search("junit-?xml", each) for each in (words, *settings)):
        # With the newer family, a test that records a property gets a warning.
        env["PYTEST_ADDOPTS"] = shlex.join([f"--junitxml={reports}/pytest.xml", "-ojunit_family=xunit1"])
    if node >= FIRST_NODE and "--test-reporter" not in words:
        # The first is the one that it would use anyway, which the command may read.
        reporters = {"spec" if node >= (23,) else "tap": "stdout", "junit": f'"{reports}/node.xml"'}
        env["NODE_OPTIONS"] = " ".join(
            f"--test-reporter={name} --test-reporter-destination={place}" for name, place in reporters.items()
        )
    after_the_users = {name: f"{os.environ.get(name, '')} {value}".strip() for name, value in env.items()}
    return after_the_users | {"AGENTIC_REPORTS": str(reports)}


def _node_version(folder: str) -> tuple[int, ...]:
    """Return the version of the user's Node. It is asked outside the worktree, whose files a shim would read."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        env = os.environ | {"PATH": os.pathsep.join([*pinned_node(folder), usual_path()])}
        version = subprocess.run(["node", "--version"], env=env, cwd="/", capture_output=True, text=True, timeout=10)
        return tuple(map(int, re.findall(r"\d+", version.stdout)))
    return ()
