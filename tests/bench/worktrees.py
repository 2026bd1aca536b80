import json
import statistics
import time

from tests.bench.measuring import Figure, seconds_of
from tests.support.registry import Registry
from tests.support.toolchains import NODE_FILES, PYPROJECT, as_a_new_user, clone_sample, shell

ROUNDS = 5
# Packages, and files in each.
SIZES = {"small": (10, 10), "large": (400, 40)}


def worktree(server):
    """A second worktree of a prepared repository, beside `git worktree add` and the same install from a warm cache."""
    with Registry() as registry:
        as_a_new_user(server, registry).start()
        for size, (packages, files) in SIZES.items():
            names = [f"{size}{number}" for number in range(packages)]
            for name in names:
                registry.add(name, files)
            manifest = json.loads(NODE_FILES["package.json"])
            manifest["dependencies"] |= dict.fromkeys(names, "1.0.0")
            more = {"uv": {"pyproject.toml": PYPROJECT.replace('["greeting"]', json.dumps(["greeting", *names]))}}
            for manager in ("uv", "pnpm", "npm"):
                checkout = clone_sample(
                    server, registry, manager, more.get(manager, {"package.json": json.dumps(manifest)})
                )
                ours, theirs = _side_by_side(server, checkout)
                name = f"{manager}, {packages} packages: {ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
                yield Figure(name, 100 * ours / theirs, "%", at_most=130)


def _side_by_side(server, checkout):
    repository = server.json("repository", "add", checkout, "--prepare")
    setup = server.get(f"/repositories/{repository['id']}/recipe")["setup"]

    def through_agentic(task):
        server.post(f"/tasks/{task['id']}/worktrees")
        while server.sql("SELECT needs_setup FROM agents_worktree WHERE task_id = ?", task["id"])[0][0]:
            time.sleep(0.005)

    times = []
    for number in range(ROUNDS + 1):
        task = server.post("/tasks", title="Next", repository_ids=[repository["id"]])
        by_hand = f"git worktree add -q -b own-{number} ../own-{number} && cd ../own-{number} && {setup}"
        _wait_for_quiet(server)
        ours = seconds_of(through_agentic, task)
        _wait_for_quiet(server)
        times.append((ours, seconds_of(shell, server, checkout, by_hand)))
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


def _wait_for_quiet(server):
    """The next spare cache is copied in the background, which must slow neither side."""
    time.sleep(0.5)
    while any((server.data / "worktrees/.caches").glob("*/waste-*")):
        time.sleep(0.1)
