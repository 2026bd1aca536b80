import json
import threading

from tests.bench.dataset import CRITERIA, DESCRIPTION, samples
from tests.bench.measuring import Figure, seconds_of
from tests.support.server import Server

PRIORITIES = {"high": 1, "medium": 2, "low": 3}


def write_issues(path, count):
    """The benchmarks' usual tasks, as beads writes them."""
    with path.open("w") as file:
        for each in samples(count):
            issue = {
                "id": f"b-{each.number}",
                "title": each.title,
                "description": DESCRIPTION,
                "labels": [each.priority],
            }
            issue |= {"status": "closed" if each.is_done else "open", "priority": PRIORITIES[each.priority]}
            issue |= {"acceptance_criteria": "\n".join(CRITERIA), "created_at": "2026-03-02T09:00:00Z"}
            issue["dependencies"] = [{"depends_on_id": f"b-{number}", "type": "blocks"} for number in each.blockers]
            print(json.dumps(issue), file=file)
    return path


def timed_import(server, count):
    """Its seconds, and those of each write that someone else makes meanwhile."""
    path, task = write_issues(server.home / "issues.jsonl", count), server.post("/tasks", title="Mine")
    waits, is_over = [], threading.Event()

    def write():
        while not is_over.wait(0.5):
            waits.append(seconds_of(server.post, f"/tasks/{task['id']}/comments", text="Still here"))

    (writer := threading.Thread(target=write)).start()
    try:
        seconds = seconds_of(server.json, "import", path)
    finally:
        is_over.set()
        writer.join()
    assert server.sql("SELECT COUNT(*) FROM tasks_task WHERE deleted_at IS NULL") == [(count + 1,)]
    return seconds, waits


def imports(server):
    """From the command's start to its end, with search and the stack up to date."""
    small, _waits = timed_import(server.start(), 10_000)
    yield Figure("importing 10,000 tasks", small, "s", at_most=10)
    yield Figure("importing them again", seconds_of(server.json, "import", server.home / "issues.jsonl"), "s")
    yield Figure("exporting them as JSON", seconds_of(server.json, "export", server.home / "all.json"), "s")
    yield Figure("backing them up", seconds_of(server.json, "backup"), "s")
    server.stop()
    (folder := server.home / "large").mkdir()
    with Server(folder) as other:
        large, waits = timed_import(other.start(), 100_000)
    yield Figure("importing 100,000", large, "s")
    yield Figure("which is, of the time for 10,000", large / small, "times", at_most=12)
    yield Figure("the slowest write of someone else meanwhile", max(waits) * 1000, "ms", at_most=1000)
