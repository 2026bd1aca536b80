import statistics

from tests.bench.measuring import Figure, browser_tab, percentile
from tests.support.projects import Project

WORDS = ("account", "billing", "cart", "delivery", "export", "filter", "gateway", "history", "invoice", "journal")
# From a key's own time to the first frame after the page shows what `isShown` waits for, with that frame drawn.
TIMER = """(isShown) => {
    window.timed = new Promise((done) => addEventListener("keydown", ({timeStamp}) => {
        const drawn = new MessageChannel();
        drawn.port1.onmessage = () => done(performance.now() - timeStamp);
        const look = () => (isShown() ? drawn.port2.postMessage(null) : requestAnimationFrame(look));
        requestAnimationFrame(look);
    }, {once: true, capture: true}));
}"""


def milliseconds_until(page, key, condition):
    page.evaluate(f"({TIMER})(() => {condition})")
    page.keyboard.press(key)
    return page.evaluate("window.timed")


def mentions(server, files=100_000):
    """Each key of names that match many files, one file, and only by scattered letters."""
    names = [
        f"packages/{WORDS[number % 10]}{number // 1000}/src/{WORDS[number // 10 % 10]}/{WORDS[number % 7]}_{number}.py"
        for number in range(files)
    ]
    task = Project(server.start(), dict.fromkeys(names, "")).task()
    last, times = names[-1], []
    with browser_tab(server) as page:
        page.goto(f"/task/{task['id']}")
        page.get_by_label("Prompt").focus()
        first = milliseconds_until(page, "@", 'document.querySelector("#completions li")')
        for typed in (last.rpartition("/")[2], last[9:], f"pkgsrc{files - 1}"):
            page.get_by_label("Prompt").fill("")
            for key in f"@{typed}":
                page.evaluate('document.querySelector("#completions").replaceChildren()')
                times.append(milliseconds_until(page, key, 'document.querySelector("#completions li")'))
                page.wait_for_timeout(80)
            assert last.rpartition("/")[2] in page.locator("#completions").inner_text()
    yield Figure("a key, median", statistics.median(times), "ms")
    yield Figure("a key, 95th percentile", percentile(times, 95), "ms", at_most=50)
    yield Figure("the first list, with no time to fetch the paths", first, "ms")


def switching(server, tasks=10, rounds=5):
    """`j` goes round tasks that each have a worktree and a conversation of 60 entries."""
    project = Project(server.start())
    server.add_scripted_agent(is_default=True)
    for number in range(tasks):
        task = project.task(title=f"Task {number}")
        server.ended(server.prompt(task, ["flood", 30], ["write", "app.py", "print(1)\n"], ["say", "See `app.py`."]))
        server.end_agents(task)
    with browser_tab(server) as page:

        def switch(key):
            page.wait_for_timeout(700)
            shown = page.locator("main").get_attribute("id")
            is_other = f'document.querySelector("main").id !== "{shown}" && document.querySelector(".entry")'
            return milliseconds_until(page, key, is_other)

        page.goto(f"/task/{task['id']}")
        onward = [switch("j") for _ in range(tasks * rounds)]
        turning = [switch(key) for key in "kj" * rounds]
    yield Figure("going on, median", statistics.median(onward), "ms")
    yield Figure("going on, 95th percentile", percentile(onward, 95), "ms", at_most=100)
    yield Figure("turning back, which is not fetched ahead, median", statistics.median(turning), "ms", at_most=100)
