import statistics
import time

from tests.bench.measuring import Figure, seconds_of
from tests.support.outside import Outside
from tests.support.server import eventually
from tests.support.team import Team

COUNT, MINUTES, HOURLY_LIMIT = 50, 5, 5000


def following(server):
    """50 open pull requests on a busy project, at the default interval. Each minute, one gets a comment."""
    with Outside() as server.outside:
        server.env |= server.outside.env
        team = Team(server.start())
        tasks = [team.task({f"{number}.txt": "1"}) for number in range(COUNT)]
        pulls, github = [team.propose(each) for each in tasks], team.github
        github.busy = True
        time.sleep(70)  # Each is fetched once more, to get its stamp.
        began, spent, delays = time.monotonic(), github.spent, []
        for minute in range(MINUTES):
            github.comment(pulls[minute], "Rename it")
            delays.append(seconds_of(team.entry, tasks[minute], "pull_request_feedback"))
            time.sleep(max(began + 60 * (minute + 1) - time.monotonic(), 0))
        hourly = (github.spent - spent) * 60 / MINUTES
        spent = github.spent
        server.post("/items/refresh-source/github")
        backstop = github.spent - spent
    yield Figure("counted in an hour, without the hourly refetch", hourly)
    yield Figure("share of the hourly limit, with it", 100 * (hourly + backstop) / HOURLY_LIMIT, "%", at_most=10)
    yield Figure("from a comment to the inbox, slowest", max(delays), "s")


def unreachable(server):
    """A remote that accepts the connection and never answers, beside the same remote when it does."""
    server.start().add_scripted_agent(id="scripted", is_default=True)
    team, medians = Team(server), {}
    shown = team.task({"app.py": "mine"})["id"]
    pages = ("/", "/inbox", f"/task/{shown}", f"/task/{shown}/conflicts", f"/task/{shown}/land", f"/task/{shown}/diff")

    def first_prompt(task):
        run = server.prompt(task, ["say", "Hello"])
        while not server.said(run):
            time.sleep(0.01)

    for mode in ("", "silent"):
        team.network(mode)
        medians[mode, "prompt"] = statistics.median(seconds_of(first_prompt, team.new()) for _ in range(7))
    for mode in ("silent", ""):  # Afterwards, since the radar's cost grows with the number of worktrees.
        team.network(mode)
        if mode:
            eventually(lambda: any(each.info["name"] == "sleep" for each in server.processes()))
        for path in pages:
            medians[mode, path] = statistics.median(seconds_of(server.http.get, path) for _ in range(15))
        for each in [each for each in server.processes() if each.info["name"] == "sleep"]:
            each.kill()
    yield Figure("first prompt, with the remote", medians["", "prompt"] * 1000, "ms")
    yield Figure("added by a silent remote", (medians["silent", "prompt"] - medians["", "prompt"]) * 1000, "ms", 2000)
    for path in pages:
        usual, silent = (medians[mode, path] * 1000 for mode in ("", "silent"))
        yield Figure(f"{path}, {usual:.0f} ms and then {silent:.0f} ms", silent / usual, "times", at_most=1.5)
