import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from tests.bench import peers
from tests.bench.dataset import DESCRIPTION, RARE_WORD, samples
from tests.bench.measuring import Figure, app_processes, cpu_seconds, seconds_of
from tests.support.server import Server

PAGES = (
    *("/?view=list&group=none", "/?status=open", "/?q=zebrafish", "/?view=board"),
    *(f"/?view=list&group={group}" for group in ("status", "priority", "person", "tag", "repository")),
    *("/stack", "/stack?history", "/stack?q=login", "/graph", "/graph?task={}", "/people", "/history", "/inbox"),
    *("/items", "/task/{}?tab=context"),
    *("/task/{}", "/task/{}?tab=checks", "/task/{}?tab=comments", "/task/{}?tab=timeline"),
    *(
        "/search?q=zebrafish",
        "/search?q=implement",
        "/palette?q=login",
        "/activity",
        "/queue",
        "/usage",
        "/chats",
        "/settings",
    ),
)


def filled(server, count, worktrees=0):
    """Starts the server on the sample tasks. Returns one from the middle, which has blockers."""
    env = server.env | {"DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
    subprocess.run([sys.executable, "-m", "tests.bench.dataset", str(count), str(worktrees)], env=env, check=True)
    server.start()
    time.sleep(2)  # The workers are still starting.
    return next(each for each in samples(count)[count // 2 :] if each.blockers)


def our_commands(server, shown):
    commands = {
        "get": ["task", "get", str(shown.number)],
        "ready": ["task", "ready"],
        "search": ["search", RARE_WORD],
        "list": ["task", "list", "--all"],
        "create": ["task", "create", "--title", "Implement one more", "--description", DESCRIPTION],
    }
    return {name: [server.program, *words] for name, words in commands.items()}


def timed(command, rounds, expected=b"", app=(), **options):
    """Median seconds on the clock, and mean CPU seconds with those of the processes in `app`, after a warm-up."""

    def once():
        with tempfile.TemporaryFile() as output:
            seconds = seconds_of(
                subprocess.run, command, stdout=output, stderr=subprocess.DEVNULL, check=True, **options
            )
            assert expected in os.pread(output.fileno(), 1 << 20, 0), command
        return seconds

    def cpu():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + cpu_seconds(app)

    once()
    before = cpu()
    return statistics.median(once() for _ in range(rounds)), (cpu() - before) / rounds


def page_seconds(server, path, rounds=15):
    assert server.http.get(path).status_code == 200, path
    return statistics.median(seconds_of(server.http.get, path) for _ in range(rounds))


def rivals(server):
    shown, rows, theirs = filled(server, 10_000), samples(10_000), {}
    expected = {"get": shown.title, "ready": "Implement", "search": RARE_WORD, "list": "Implement", "create": ""}
    for peer in (peers.backlog, peers.taskwarrior):
        (folder := server.log.with_name(peer.__name__)).mkdir()
        for name, command in peer(folder, rows, shown).items():
            result = timed(
                command, 1 if name == "list" else 3, expected[name].encode(), cwd=folder, env=peers.environment(folder)
            )
            theirs.setdefault(name, []).append(result)
            yield Figure(f"{name}: {peer.__name__} (CPU {result[1] * 1000:.0f} ms)", result[0] * 1000, "ms")
    nothing = timed([sys.executable, "-c", "pass"], 21, env=server.env)[0]
    yield Figure("python -c pass", nothing * 1000, "ms")
    for name, command in our_commands(server, shown).items():
        wall, cpu = timed(command, 21, expected[name].encode(), app_processes(server), env=server.env)
        times = min(min(each[0] / wall, each[1] / cpu) for each in theirs[name])
        yield Figure(f"{name}: agentic (CPU {cpu * 1000:.0f} ms)", wall * 1000, "ms")
        yield Figure(
            f"{name}: faster than the faster peer, in time and CPU",
            times,
            "times",
            at_least=10 if name == "list" else 20,
        )
        if name != "list":
            yield Figure(f"{name}: against python -c pass", wall / nothing, "times", at_most=10)


def pages(server):
    shown = filled(server, 10_000)
    times = {path: page_seconds(server, path.format(shown.number)) for path in PAGES}
    for path in sorted(times, key=times.get, reverse=True)[:8]:
        yield Figure(path, times[path] * 1000, "ms", at_most=100)
    ids = [each["id"] for each in server.get("/tasks/ready?limit=150")]
    batch = seconds_of(server.post, "/tasks/batch", ids=ids, status="cancelled", add_tags=["old"])
    yield Figure("the largest batch edit", batch * 1000, "ms", at_most=1000)
    yield Figure("a snapshot of all tasks", seconds_of(server.post, "/history") * 1000, "ms")


def growth(server):
    times = []
    for count in (1000, 100_000):
        (folder := server.log.with_name(str(count))).mkdir()
        with Server(folder) as sized:
            shown = filled(sized, count)
            commands = our_commands(sized, shown)
            times.append({name: timed(commands[name], 21, env=sized.env)[0] for name in ("get", "create", "ready")})
            times[-1]["the task page"] = page_seconds(sized, f"/task/{shown.number}")
    for name, small in times[0].items():
        large = times[1][name]
        yield Figure(
            f"{name}, {small * 1000:.0f} ms at 1,000 and {large * 1000:.0f} ms at 100,000",
            large / small,
            "times",
            at_most=2,
        )


def stages(server):
    """Lists that show stages, among 100,000 tasks of which 200 have a worktree and 25 turns."""
    shown = filled(server, 100_000, worktrees=200)
    time.sleep(10)  # Each worktree is read once.
    lists = ("/?view=list&group=none", "/?view=board", "/?stage=failed&group=none", "/?view=list&group=stage")
    for path in (*lists, "/api/tasks", "/inbox", f"/task/{shown.number}"):
        yield Figure(path, page_seconds(server, path) * 1000, "ms", at_most=100)


def races(server):
    server.start()

    def write(writer):
        return sum(server.cli("task", "create", "--title", f"Race {writer}-{n}").returncode != 0 for n in range(25))

    def claim(claimer):
        ids = []
        while not (result := server.cli("task", "claim")).returncode:
            ids.append(json.loads(result.stdout)["id"])
        return ids

    with ThreadPoolExecutor(8) as pool:
        yield Figure("writes refused of 200", sum(pool.map(write, range(8))), at_most=0)
        yield Figure(
            "different tasks stored", len({each["title"] for each in server.get("/tasks?limit=1000")}), at_least=200
        )
        claimed = [pk for each in pool.map(claim, range(8)) for pk in each]
    yield Figure("different tasks claimed", len(set(claimed)), at_least=200)
    yield Figure("tasks claimed twice", len(claimed) - len(set(claimed)), at_most=0)
