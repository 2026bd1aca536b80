"""Kills and full disks by the thousand. Most of the time goes in waiting, so several homes share them."""

import json
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.bench.measuring import Figure
from tests.support.bad_day import bad_day
from tests.support.chaos import wreak_havoc
from tests.support.server import Server

HOMES, IN_ALL = 4, 1000


def chaos(_server):
    outcomes = _in_each_home(_havoc)
    kills = sum((each.kills for each in outcomes), Counter())
    problems = [problem for each in outcomes for problem in each.problems]
    print(json.dumps(kills), *problems, sep="\n")
    totals = (f"{sum(getattr(each, name) for each in outcomes)} {name}" for name in ("runs", "retries", "events"))
    yield Figure(f"problems after {kills.total()} kills, {', '.join(totals)}", len(problems), at_most=0)


def faults(_server):
    outcomes = _in_each_home(_bad_day)
    met, steps = (sum((getattr(each, name) for each in outcomes), Counter()) for name in ("faults", "steps"))
    problems = [f"seed {seed}, {problem}" for seed, each in enumerate(outcomes, 1) for problem in each.problems]
    print(json.dumps(met), json.dumps({" ".join(key): steps[key] for key in sorted(steps)}), *problems, sep="\n")
    contents = sum(each.contents for each in outcomes)
    yield Figure(f"problems after {met.total()} faults, with {contents} contents to get back", len(problems), at_most=0)


def _in_each_home(work):
    with ProcessPoolExecutor(HOMES) as pool:
        return list(pool.map(work, range(1, HOMES + 1)))


def _havoc(seed):
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        return wreak_havoc(server, IN_ALL // HOMES, seed)


def _bad_day(seed):
    with tempfile.TemporaryDirectory() as folder, bad_day(Path(folder), seed) as day:
        return day.go_on(IN_ALL // HOMES)
