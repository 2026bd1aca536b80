import os
import statistics
import subprocess
import sys
from pathlib import Path

from tests.bench.measuring import MIB, Figure
from tests.support.repositories import commit, git

TURNS = int(os.environ.get("BENCH_TURNS", 500))
BIG_MIB, TRACKED, ROUNDS = 200, 100_000, 15
# Run on the server's data folder. Each checkpoint has an edit and a new file to save.
TIMING = """
import subprocess, sys, time
from pathlib import Path
import django
django.setup()
from agents.worktrees.checkpoints.services import take_checkpoint
folder = sys.argv[1]
for number in range(int(sys.argv[2]) + 1):
    for name in (f"{number}/0/0.txt", f"new-{number}.txt"):
        Path(folder, name).write_text(f"Edit {number}")
    began = time.perf_counter()
    subprocess.run(["git", "-C", folder, "status"], check=True, capture_output=True)
    between = time.perf_counter()
    take_checkpoint(folder, "before_turn", None, None)
    print(between - began, time.perf_counter() - between)
"""


def big_file(server):
    """What turns beside a changing 200 MB untracked file add to the disk. The diff is read after each."""
    server.start().add_scripted_agent(id="scripted", is_default=True)
    task = server.new_task()
    folder = Path(server.post(f"/tasks/{task['id']}/worktrees")["path"])
    (folder / "dump.bin").write_bytes(os.urandom(BIG_MIB * MIB))
    places = (task["checkout"] / ".git", server.data, server.data / "checkpoints", server.data / "backups")
    before = [_mib(each) for each in places]
    for number in range(TURNS):
        work = f"echo {number} > app.py; head -c 4096 /dev/urandom | dd of=dump.bin conv=notrunc"
        run = server.ended(server.prompt(task, ["shell", work]))
        assert (run["status"], run["changed_count"]) == ("succeeded", 2), run
        server.get(f"/tasks/{task['id']}/diff")
        server.get("/conflicts")
    repository, data, store, backups = (_mib(each) - start for each, start in zip(places, before, strict=True))
    yield Figure(f"{TURNS} turns: the repository grew by", repository, "MiB", at_most=0.1)
    yield Figure(
        "the data folder, without its backups, grew by", data - backups, "MiB", at_most=BIG_MIB + 10 + TURNS / 10
    )
    yield Figure("of that, checkpoints", store, "MiB")
    yield Figure("the daily backup, if it came meanwhile", backups, "MiB")


def checkpoint(server):
    """A checkpoint of 100,000 tracked files, in turns with `git status`."""
    server.start()
    checkout, _id = server.new_repository()
    git(checkout, "config", "gc.auto", "0")
    names = (f"{number // 1000}/{number // 100 % 10}/{number % 100}.txt" for number in range(TRACKED))
    commit(checkout, {name: name for name in names})
    git(checkout, "gc", "--quiet")
    git(checkout, "status")  # So that git trusts the times in its index.
    env = server.env | {"DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
    output = subprocess.run(
        [sys.executable, "-c", TIMING, checkout, str(ROUNDS)], env=env, check=True, stdout=subprocess.PIPE, text=True
    )
    first, *rows = ([float(each) for each in line.split()] for line in output.stdout.splitlines())
    status, ours = (statistics.median(column) for column in zip(*rows, strict=True))
    yield Figure("the first checkpoint, which copies the repository's files", first[1], "s")
    yield Figure(f"a later one, {ours * 1000:.0f} ms against {status * 1000:.0f} ms", ours / status, "x", at_most=3)


def _mib(folder):
    """As the disk counts it, in whole blocks."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / MIB
