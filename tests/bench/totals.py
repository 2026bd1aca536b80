"""The monitor's totals by day beside ccusage's, on the same Claude Code logs."""

import json
import os
import shutil
import statistics
import subprocess
import time
from collections import Counter
from datetime import UTC, datetime
from uuid import uuid4

from tests.bench.measuring import MIB, Figure, seconds_of
from tests.bench.monitor import OUTPUT
from tests.support.agent_logs import Claude
from tests.support.server import eventually

MEGABYTES = int(os.environ.get("AGENTIC_BENCH_MB", "1000"))
BYTES_EACH, DAYS = 500_000, 200
RESUMED_EVERY = 10


class Session(Claude):
    """Has what ccusage needs too: a request id, a real model, and the final usage on each block of a message."""

    def __init__(self, *arguments, **options):
        self.lines, self.size, self.used = [], 0, Counter()
        super().__init__(*arguments, **options)

    def write(self, *records):
        for record in records:
            request = {"requestId": f"req_{record['message']['id']}"} if record["type"] == "assistant" else {}
            self.lines.append(json.dumps(record | request | {"version": "2.1.0"}, separators=(",", ":")) + "\n")
            self.size += len(self.lines[-1])

    @property
    def now(self):
        return datetime.fromtimestamp(self.at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def reply(self, block, stop_reason, is_side=False):
        self.at += 20
        fresh, written, read, output = 3 + self.size % 7, self.size % 4000, self.size // 4, 50 + self.size % 300
        usage = {"input_tokens": fresh, "cache_creation_input_tokens": written, "cache_read_input_tokens": read}
        facts = {
            "id": f"msg_{uuid4().hex}",
            "model": "claude-sonnet-4-20250514",
            "usage": usage | {"output_tokens": output},
        }
        self.message("assistant", [{"type": "thinking", "thinking": "Let me see."}], stop_reason=None, **facts)
        self.message("assistant", [block], stop_reason=stop_reason, **facts)
        day = self.now[:10]
        self.used.update({(day, "input"): fresh + written + read, (day, "cached"): read, (day, "output"): output})


def write_logs(home):
    """Every tenth session resumes the one before, and so repeats a part of its log. Returns the tokens by day."""
    count, used, last = MEGABYTES * 10**6 // BYTES_EACH, Counter(), None
    for number in range(count):
        at = time.time() - (count - number) * DAYS * 86400 / count - 3600
        log = Session(home, f"/projects/project-{number % 50}", at=at)
        if number % RESUMED_EVERY == RESUMED_EVERY - 1:
            log.lines = [line.replace(last.id, log.id) for line in last.lines[: len(last.lines) // 2]]
            log.size = sum(map(len, log.lines))
        while log.size < BYTES_EACH:
            log.prompt(f"Session {number}: why is the total wrong?")
            for step in range(3):
                log.run(f"grep -rn total shop/orders --include '*{step}.py'", OUTPUT)
            log.answer("The total leaves out the discount, so I moved it. " * 12)
        log.path.write_text("".join(log.lines))
        os.utime(log.path, (log.at, log.at))
        used.update(log.used)
        last = log
    return used


def of_ccusage(report):
    used = Counter()
    for day in report["daily"]:
        used[day["date"], "input"] = day["inputTokens"] + day["cacheCreationTokens"] + day["cacheReadTokens"]
        used[day["date"], "cached"], used[day["date"], "output"] = day["cacheReadTokens"], day["outputTokens"]
    return used


def of_ours(report):
    kinds = ("input", "cached", "output")
    return Counter({(day["day"], kind): day[f"{kind}_tokens"] for day in report["days"] for kind in kinds})


def differing_days(one, other):
    return len({day for day, kind in one | other if one[day, kind] != other[day, kind]})


def totals(server):
    ccusage = shutil.which("ccusage")
    assert ccusage, "needs ccusage (make peers)"
    written = write_logs(server.home)
    yield Figure("Claude Code logs", sum(each.stat().st_size for each in server.home.rglob("*.jsonl")) / 1e6, "MB")

    # It keeps no index, so every run reads everything. `--offline` keeps it from fetching prices.
    env = {"PATH": os.environ["PATH"], "HOME": str(server.home), "TZ": "UTC"}
    version = subprocess.run([ccusage, "--version"], env=env, check=True, capture_output=True, text=True).stdout.strip()
    began = time.perf_counter()
    report = subprocess.run([ccusage, "daily", "--json", "--offline"], env=env, check=True, capture_output=True).stdout
    theirs = time.perf_counter() - began
    yield Figure(f"ccusage {version} daily", theirs, "s")

    server.env["TZ"] = "UTC"
    began = time.perf_counter()
    server.start()
    eventually(lambda: server.get("/monitor/progress")["logs"] == MEGABYTES * 10**6 // BYTES_EACH)
    while server.get("/monitor/progress")["pending"]:
        time.sleep(0.5)
    indexing = time.perf_counter() - began
    yield Figure("our first indexing, with the server's first start", indexing, "s")
    yield Figure("that, in runs of ccusage", indexing / theirs, "x")
    yield Figure("our database", (server.data / "agentic.sqlite3").stat().st_size / MIB, "MiB")

    command = ("monitor", "totals", "--days", "365", "--format", "json")
    counted = of_ours(json.loads(server.cli(*command).stdout))
    ours = statistics.median(seconds_of(server.cli, *command) for _ in range(9))
    yield Figure("agentic monitor totals, median of 9", ours * 1000, "ms")
    yield Figure("times as fast as ccusage", theirs / ours, "x", at_least=10)
    yield Figure("days with usage", len({day for day, _kind in written}))
    yield Figure("days that differ from what was written", differing_days(counted, written), at_most=0)
    yield Figure("days that differ from ccusage", differing_days(counted, of_ccusage(json.loads(report))), at_most=0)
