"""`agentic lazy`, driven by keys at 80x24 against the real server."""

import asyncio
import functools
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import pytest
from textual import events

from agentic_site.client.http import Api
from agentic_site.client.tui import transcript
from agentic_site.client.tui.app import Lazy
from tests.bench.tui import in_terminal
from tests.support.server import script


def piloted(test):
    """In a thread with a loop of its own, which neither meets nor leaves one in the main thread."""

    @functools.wraps(test)
    def run(**fixtures):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(asyncio.run, test(**fixtures)).result()

    return run


class User:
    def __init__(self, pilot):
        self.app = pilot.app

    def press(self, *keys):
        """All at once, as over a slow line."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    def paste(self, text):
        self.app.post_message(events.Paste(text))

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.2)

    async def sees(self, *texts):
        await self.until(lambda: (screen := self.screen) and all(text in screen for text in texts))

    async def selects(self, task):
        self.press("slash", *f"#{task['id']}", "enter")
        await self.until(lambda: self.app.shown.words and self.app.focused is self.app.current)
        await self.until(lambda: [row.id for row in self.app.current.rows] == [task["id"]])


@asynccontextmanager
async def opened(server):
    async with Lazy(Api(server.url, server.token, autostart=False), server.url).run_test(size=(80, 24)) as pilot:
        await (user := User(pilot)).until(lambda: user.app.board)
        yield user


@piloted
async def test_a_task_is_created_commented_on_and_approved(server):
    async with opened(server) as user:
        user.press(*"nQuiet exit #bug", "ctrl+j", *"Why", "enter", "enter")
        await user.sees("Created #", "open · medium · #bug")
        [task] = server.get("/tasks?q=Quiet exit")
        assert (task["title"], task["description"]) == ("Quiet exit", "Why")

        user.press(*"cSeen", "enter")
        await user.sees("Comments", "Seen")
        user.press("a", "enter")
        await user.sees(f"Approved #{task['id']}.")
        assert server.get(f"/tasks/{task['id']}")["status"] == "done"

        user.press("question_mark")
        await user.sees("Enroll the task in a workflow")


@piloted
async def test_a_refusal_is_said_in_the_servers_words_and_keeps_the_text(server):
    sentence = server.http.post("/api/tasks", json={"line": "#only"}).json()["detail"]
    async with opened(server) as user:
        user.press(*"n#only", "enter")
        await user.sees(sentence[:60], "#only")
        user.press("escape")
        await user.until(lambda: "#only" not in user.screen)
        user.press("n")
        await user.sees("#only")


@piloted
async def test_a_run_is_watched_steered_followed_up_and_aborted(server):
    task = server.new_task("[red]Menu[/] [@click=app.quit]x[/]")
    async with opened(server) as user:
        await user.selects(task)
        await user.sees("[red]Menu[/] [@click=app.quit]x[/]")
        user.press("enter")
        user.paste(script(["say", "[b]o"], ["say", "ne[/b]\x1b[2J\u202e"], ["wait_for", "/never"]))
        user.press("enter")
        await user.sees("[b]one[/b][2J�", "● running")

        user.press("s")
        user.paste(script(["say", "Tur"], ["say", "ning"], ["wait_for", "/never"]))
        user.press("enter")
        await user.sees("Turning")
        user.press("enter", *"Later", "enter")
        await user.sees("Queued as run")
        user.press("x", "enter")
        await user.sees("stopped · scripted")

    runs = [server.ended(run) for run in server.get(f"/tasks/{task['id']}/runs")]
    assert (runs[0]["prompt"], runs[2]["stop_reason"], len({run["session"] for run in runs})) == ("Later", "steered", 1)


@piloted
async def test_a_command_stays_in_view_while_it_is_rejected_and_a_follow_up_still_asks(server):
    task = server.new_task()
    run = server.prompt(task, ["count", 400], ["run", "touch unwanted"], permissions="ask")
    gate = server.gate(task)
    async with opened(server) as user:
        await user.selects(task)
        user.press("t", "a")
        await user.sees("399 400", "│ touch unwanted", "3 Reject")
        user.press("escape", "a", "j", "j", "enter")
        await user.sees("✓ succeeded", "Enter prompt")
        user.press("enter", *"More", "enter")
        await user.sees("Sent as run")

    assert server.get(f"/gates/{gate['id']}")["state"] == "rejected"
    newest = server.ended(server.get(f"/tasks/{task['id']}/runs")[0])
    assert (newest["prompt"], newest["permissions"], newest["session"]) == ("More", "ask", run["session"])


@piloted
async def test_questions_are_answered_with_an_option_or_with_text(server):
    task = server.post("/tasks", title="Choose")
    ask = functools.partial(server.post, "/questions", task_id=task["id"])
    asked = [ask(question="Which one?", options=["Tea", "[i]Coffee"]), ask(question="How hot?"), ask(question="Milk?")]
    async with opened(server) as user:
        await user.selects(task)
        user.press("a")
        await user.sees("2 [i]Coffee")
        user.press("2")
        await user.sees("│ How hot?")
        user.press("enter", *"Very", "enter")
        await user.sees("│ Milk?")

        user.press("enter", *"Oat")
        await user.sees("Oat")
        server.post(f"/gates/{asked[2]['id']}/reject")
        await user.until(lambda: "Milk?" not in user.screen)
        user.press("enter")
        await user.sees("was already rejected", "Oat")

    assert [server.get(f"/questions/{each['id']}")["answer"] for each in asked] == ["[i]Coffee", "Very", "No."]


@pytest.mark.slow
@piloted
async def test_a_task_is_enrolled_and_its_parked_workflow_resumed(server):
    task = server.new_task()
    source = "name: aa-lazy\nsteps:\n  ask: {gate: 'Go on?', next: {approve: done, reject: ask}, max_visits: 1}"
    server.post("/workflows", source=source, repository_id=task["repository_ids"][0])
    async with opened(server) as user:
        await user.selects(task)
        user.press("e")
        await user.sees(" aa-lazy ", "Enroll #")
        user.press(str([label.split()[0] for label, _action in user.app.screen.choices].index("aa-lazy") + 1))
        await user.sees("Go on?", "a answer")
        user.press("a", "2")
        await user.sees("aa-lazy · parked", "Enter resume")
        user.press("enter", *"Once more", "enter")
        await user.sees("aa-lazy · waiting")
        user.press("x", "enter")
        await user.sees("aa-lazy · stopped")

    assert [each["text"] for each in server.get(f"/tasks/{task['id']}/comments")] == ["Once more"]


@pytest.mark.slow
@piloted
async def test_it_starts_empty_and_outlasts_its_server(own_server):
    async with opened(own_server.start()) as user:
        await user.sees("None. Press n to add one.", "Nothing waits for an answer.")
        own_server.stop()
        user.press(*"nKept", "enter")
        await user.sees("The server is gone.", "No server answers", "Kept")
        own_server.start("--port", own_server.url.rpartition(":")[2])
        await user.until(lambda: "The server is gone." not in user.screen)
        user.press("enter")
        await user.sees("○ #1 Kept")


@pytest.mark.parametrize("chunk", ["{}\n", "{} " + "word " * 20])
def test_only_the_end_of_a_long_transcript_is_read_and_kept(chunk):
    class LongRun:
        sent = 0

        def get(self, path, after, limit):
            numbers = range(after + 1, min(after + limit, 200_000) + 1)
            self.sent += len(numbers)
            return [{"seq": n, "type": "message", "text": chunk.format(n), "data": {}} for n in numbers]

    (kept := transcript.Transcript(7)).catch_up(run := LongRun())

    notice, *lines = [text for text, _style in kept.lines(is_active=False)]
    assert ("agentic run stream 7" in notice, "200000" in "".join(lines[-2:]), run.sent < 20_000) == (True, True, True)
    assert len(lines) <= transcript.MOST_LINES
    assert len("".join(lines)) <= transcript.MOST_CHARACTERS


def test_it_quits_while_the_server_is_silent_and_prints_what_was_not_sent(own_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with in_terminal(own_server, "--api-url", url) as terminal:
            terminal.read_until("Loading")
            terminal.type("nHalf a thought\x1b")
            terminal.read_until("thought")
            terminal.read_until("quit")
            terminal.type("q")
            terminal.read_until("Not sent (new task):\r\nHalf a thought")
            assert terminal.process.wait(60) == 0


def test_it_needs_a_terminal_and_no_other_command_loads_textual(own_server):
    result = own_server.cli("lazy")
    assert (result.returncode, "needs a terminal" in result.stderr) == (1, True)

    code = "import sys, agentic_site.client.cli as cli; cli.whole_parser(); sys.exit('textual' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
