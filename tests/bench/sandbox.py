import statistics
import sys
from datetime import datetime

from tests.bench.measuring import Figure
from tests.support.projects import Project
from tests.support.registry import Registry
from tests.support.toolchains import as_a_new_user

ROUNDS = 5
PACKAGES, FILES = 200, 10


def sandbox(server):
    """A setup command in the sandbox and outside it, by turns, from its process's start to its end."""
    with Registry() as registry:
        as_a_new_user(server, registry).start()
        for name in (names := [f"part{number}" for number in range(PACKAGES)]):
            registry.add(name, FILES)
        inside, outside = _side_by_side(server, "true")
        yield Figure(
            f"added to a command: {inside:.0f} ms against {outside:.0f} ms", inside - outside, "ms", at_most=150
        )
        installs = {
            "uv": "uv venv -q --clear && uv pip install -q --no-cache",
            "pip": f"rm -rf lib && {sys.executable} -m pip install -q --no-cache-dir --no-compile --target lib",
            "npm": "rm -rf node_modules fresh && npm install --silent --no-save --cache fresh",
        }
        for manager, command in installs.items():
            inside, outside = _side_by_side(server, f"{command} {' '.join(names)}")
            name = f"added to {manager}, {PACKAGES} packages: {inside:.0f} ms against {outside:.0f} ms"
            yield Figure(name, 100 * (inside / outside - 1), "%", at_most=10)


def _side_by_side(server, command):
    project = Project(server, {".gitignore": ".venv\nlib\nnode_modules\nfresh\n", "package.json": "{}"})
    task = project.task()

    def milliseconds(choice):
        server.patch(f"/repositories/{project.id}/recipe", setup=command, sandbox=choice)
        server.post(f"/tasks/{task['id']}/worktrees/{task['worktree']['id']}/setup")
        process = server.exited(server.get(f"/processes?task_id={task['id']}")[0])
        assert (process["exit_code"], process["sandbox"]) == (0, choice or "bubblewrap"), process["log"]
        started, ended = (datetime.fromisoformat(process[name]) for name in ("started_at", "ended_at"))
        return 1000 * (ended - started).total_seconds()

    times = [(milliseconds(""), milliseconds("none")) for _round in range(ROUNDS + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]
