"""How long a prompt takes to reach the model: through Agentic, through acpx, and on a bare connection kept open."""

import itertools
import json
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.bench.measuring import Figure
from tests.support import real_agents
from tests.support.llm import ScriptedLLM
from tests.support.repositories import commit, git, make_repository
from tests.support.server import Server, eventually

AGENTS = os.environ.get("BENCH_AGENTS", "claude opencode codex gemini pi").split()
FILES = [int(each) for each in os.environ.get("BENCH_FILES", "10 20000").split()]
FOLLOW_UPS, TYPING_SECONDS, PAUSE_SECONDS = 5, 5, 0.5
ARGUMENTS = {"opencode": ["acp"], "gemini": ["--acp"]}

_marks = itertools.count()


def turns(_server):
    """A time runs from the send, or from the start of a CLI's process, to the model's receiving the prompt."""
    if not shutil.which("acpx"):
        raise SystemExit("Run “make peers agents” first.")
    for files in FILES:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ScriptedLLM() as llm:
            checkout = _repository(Path(folder, "project"), files)
            times = {name: _measure(name, Path(folder, name), checkout, llm) for name in AGENTS}
        for name, each in times.items():
            yield from _figures(f"{files} files, {name}", each)
        ratio = statistics.geometric_mean(each["acpx"] / each["cli"] for each in times.values())
        yield Figure(f"{files} files: a follow-up from the CLI is faster than acpx by", ratio, "x", at_least=2)


def _figures(name, ms):
    yield Figure(f"{name}, follow-up, bare", ms["bare"], "ms")
    yield Figure(f"{name}, follow-up, acpx", ms["acpx"], "ms")
    yield Figure(f"{name}, follow-up, CLI", ms["cli"], "ms", at_most=round(ms["acpx"]))
    yield Figure(f"{name}, follow-up, page", ms["page"], "ms", at_most=round(ms["bare"] + 60))
    yield Figure(f"{name}, first, bare", ms["first bare"], "ms")
    yield Figure(f"{name}, first, CLI", ms["first cli"], "ms", at_most=round(ms["first bare"] + 500))
    yield Figure(f"{name}, first, typed for {TYPING_SECONDS} s", ms["first typed"], "ms", at_most=300)


def _repository(path, files):
    checkout = make_repository(path)
    git(checkout, "config", "gc.auto", "0")
    commit(checkout, {f"{number // 100}/{number % 100}.txt": str(number) for number in range(files)})
    git(checkout, "repack", "-a", "-d", "-q")
    return checkout


def _measure(name, folder, checkout, llm):
    """Each way's milliseconds. The follow-ups take turns, so that all meet the same conditions."""

    def timed(send):
        mark, seen, began = f"Prompt-{next(_marks)}.", len(llm.requests), time.time()
        send(mark)
        heard = zip(llm.heard_at[seen:], llm.requests[seen:], strict=False)
        at = next(at for at, each in heard if mark in "".join(each.texts("user")))
        time.sleep(PAUSE_SECONDS)
        return (at - began) * 1000

    folder.mkdir()
    with Server(folder, {"AGENTIC_DEFAULT_HARNESS": name}).with_defaults() as server:
        server.env |= real_agents.configure(name, server.home, llm.url)
        command = [real_agents.PROGRAMS[name], *ARGUMENTS.get(name, [])]
        with _bare(command, checkout, server.env) as send:
            timed(send)  # An agent's very first start fills its caches.
        repository = server.start().post("/repositories", path=str(checkout))
        by_cli, typed = (server.post("/tasks", title="Talk", repository_ids=[repository["id"]]) for _ in range(2))
        time.sleep(3)
        with _bare(command, checkout, server.env) as bare, _acpx(command, checkout, server.env) as acpx:
            ways = {"bare": bare, "acpx": acpx, "cli": _cli(server, by_cli), "page": _page(server, typed)}
            found = {f"first {way}": timed(ways[way]) for way in ("bare", "acpx", "cli")}
            began = time.monotonic()
            server.http.post(f"/task/{typed['id']}/live-agent")
            time.sleep(max(began + TYPING_SECONDS - time.monotonic(), 0))
            found["first typed"] = timed(ways["page"])
            rounds = [{way: timed(send) for way, send in ways.items()} for _ in range(FOLLOW_UPS)]
    return found | {way: statistics.median(each[way] for each in rounds) for way in ways}


def _cli(server, task):
    return lambda text: server.cli("run", "create", task["id"], "--prompt", text, "--stream").check_returncode()


def _page(server, task):
    def send(text):
        server.http.post(f"/task/{task['id']}/run", data={"prompt": text}, headers={"HX-Request": "true"})
        time.sleep(0.3)  # Asking would take time from what is measured.
        eventually(lambda: server.get(f"/tasks/{task['id']}/runs?limit=1")[0]["ended_at"])

    return send


@contextmanager
def _bare(command, checkout, env):
    state = {}

    def call(method, **params):
        agent = state["agent"]
        print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=agent.stdin)
        agent.stdin.flush()
        return next(each["result"] for each in map(json.loads, agent.stdout) if each.get("id") == method)

    def send(text):
        if not state:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            state["agent"] = subprocess.Popen(command, cwd=checkout, env=env, text=True, process_group=0, **pipes)
            call("initialize", protocolVersion=1, clientCapabilities={})
            state["session"] = call("session/new", cwd=str(checkout), mcpServers=[])["sessionId"]
        call("session/prompt", sessionId=state["session"], prompt=[{"type": "text", "text": text}])

    try:
        yield send
    finally:
        if state:
            with state["agent"] as agent:
                os.killpg(agent.pid, signal.SIGKILL)


@contextmanager
def _acpx(command, checkout, env):
    def acpx(*words):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["acpx", "--agent", shlex.join(command), *words], cwd=checkout, env=env, check=True, **quiet)

    def send(text):
        if not Path(env["HOME"], ".acpx").exists():
            acpx("sessions", "new")
        acpx("prompt", text)

    try:
        yield send
    finally:
        acpx("sessions", "close")
