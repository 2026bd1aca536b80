import statistics

from tests.bench.measuring import Figure, browser_tab, seconds_of
from tests.support.projects import Project
from tests.support.repositories import write

ROUNDS = 5


def source(count, changed=range(0), mark=0):
    return "".join(f"def f{line}(a): return a + {mark if line in changed else 0}\n" for line in range(count))


def diff(server):
    """500 files in which 20,000 lines are added or removed, none committed. Each round has new content."""
    names = [f"package{number // 25}/module{number}.py" for number in range(500)]
    task = Project(server.start(), {name: f"# {name}\n{source(200)}" for name in names}).task()
    times = []
    with browser_tab(server) as page:

        def first_screen():
            page.goto(f"/task/{task['id']}?tab=diff", wait_until="commit")
            page.wait_for_function("() => document.querySelector('.code-row')?.checkVisibility()")
            page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

        for mark in range(1, ROUNDS + 1):
            write(task["path"], {name: f"# {name}\n{source(200, range(0, 200, 10), mark)}" for name in names})
            times.append(seconds_of(first_screen))
            assert page.locator(".file-tree p").inner_text() == "500 files +10000 −10000"
    yield Figure("first screen, median", statistics.median(times) * 1000, "ms", at_most=1000)
    yield Figure("first screen, slowest", max(times) * 1000, "ms")


def radar(server):
    """20 worktrees of 2,000 files. All change the same line, so all 190 pairs conflict. Each round has new content."""
    project = Project(server.start(), {f"package{number // 50}/{number}.py": f"# {number}" for number in range(2000)})
    tasks, marks = [project.task() for _ in range(20)], iter(range(1000))
    for name, query, count in (("one task", f"?task_id={tasks[0]['id']}", 19), ("every task", "", 380)):
        times = []
        for _ in range(ROUNDS):
            for task in tasks:
                write(
                    task["path"], dict.fromkeys(["app.py", *(f"{task['id']}-{n}" for n in range(9))], str(next(marks)))
                )
            times.append(seconds_of(server.get, f"/conflicts{query}"))
            assert len(server.get(f"/conflicts{query}")) == count
        yield Figure(name, statistics.median(times) * 1000, "ms", at_most=2000)
