"""The real app, started as a user starts it, on a scratch home."""

import functools
import itertools
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.postgres import IS_CHOSEN, shared_postgres
from tests.support.repositories import GIT_CONFIG, make_repository

AGENTIC = str(Path(sys.executable).with_name("agentic"))
SCRIPTED_AGENT = str(Path(__file__).with_name("scripted_agent.py"))
INHERITED = ("PATH", "LANG", "LC_ALL", "TMPDIR", "TZ", "COVERAGE_PROCESS_CONFIG")
# Many tests' scripts touch files outside their worktree.
UNCONFINED = {"AGENTIC_SANDBOX_BY_DEFAULT": "0", "AGENTIC_ASK_WITHOUT_SANDBOX": "0"}


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline, pause = time.monotonic() + seconds, 0.04
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause := min(pause * 1.3, 0.25))  # Asking takes time from what is awaited.
    return value


def script(*steps):
    """A prompt for the scripted agent."""
    return f"SCRIPT {json.dumps(steps)}"


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def words_of(process):
    """A process's command line. One that has exited since it was listed has none."""
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _prepare(folder, **env):
    env |= {"HOME": folder, "AGENTIC_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "agentic_site.settings"}
    subprocess.run([sys.executable, "-m", "agentic_site.server.prepare"], env=env, cwd=folder, check=True)


@functools.cache
def migrated_file():
    """The bytes of a new home's database. Migrating takes seconds, and most tests are not about it."""
    with tempfile.TemporaryDirectory() as folder:
        _prepare(folder)
        with closing(sqlite3.connect(Path(folder, "agentic.sqlite3"))) as database:
            database.executescript("DELETE FROM agents_host; DELETE FROM sqlite_sequence WHERE name = 'agents_host'")
            return database.serialize()


@functools.cache
def migrated_template(postgres):
    with tempfile.TemporaryDirectory() as folder:
        _prepare(folder, AGENTIC_DATABASE_URL=postgres.url(name := postgres.new_database()))
    with postgres.connect(name) as database:
        database.execute("TRUNCATE agents_host RESTART IDENTITY")
    return name


class Server:
    def __init__(self, folder, env=None, program=AGENTIC, postgres=IS_CHOSEN):
        """`postgres` is a server, True for the shared one, or False for SQLite."""
        self.home = folder / "Zoë's home"
        self.home.mkdir(exist_ok=True)
        self.data = self.home / ".agentic"
        self.log = folder / "server.log"
        self.program = program
        self.env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        self.env |= {"HOME": str(self.home), "AGENTIC_DATA_DIR": str(self.data), "AGENTIC_REVIEW_SCAN_TICK": "0"}
        self.env |= {"GIT_CONFIG_SYSTEM": GIT_CONFIG}
        self.env |= {"SHELL": "/bin/bash", "AGENTIC_AUTOSTART": "0", **UNCONFINED, **(env or {})}
        self.postgres = shared_postgres() if postgres is True else postgres
        if self.postgres:
            self.database = self.postgres.new_database(postgres is True and migrated_template(self.postgres))
            self.env["AGENTIC_DATABASE_URL"] = self.postgres.url(self.database)
        self.process = None
        self._numbers = itertools.count(1)

    def with_defaults(self):
        """As users get it: with the sandbox, and asking where there is none."""
        self.env = {name: value for name, value in self.env.items() if name not in UNCONFINED}
        return self

    def start(self, *arguments, command=None):
        if self.program == AGENTIC and not (command or self.postgres or self.data.exists()):
            self.data.mkdir()
            (self.data / "agentic.sqlite3").write_bytes(migrated_file())
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command or [self.program, "serve", "--port", "0", *arguments],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "/login?" in self.log.read_text() or self.process.poll() is not None, 300)
        assert self.process.poll() is None, self.log.read_text()
        self.login_link = re.search(r"http\S+/login\S+", self.log.read_text())[0]
        self.url = self.login_link.partition("/login")[0]
        self.data = Path(re.search(r"with its data in (.+)", self.log.read_text())[1])
        self.token = json.loads((self.data / "server.json").read_text())["token"]
        headers = {"Authorization": f"Bearer {self.token}", "Connection": "close"}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        return self

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def cli(self, *arguments, env=None, stdin=None, cwd=None):
        command = [self.program, *map(str, arguments)]
        options = {"capture_output": True, "text": True, "timeout": 120, "input": stdin}
        return subprocess.run(command, env=self.env | (env or {}), cwd=cwd or self.home, **options)

    def json(self, *arguments, **options):
        """Run a command that must succeed, and parse what it prints."""
        result = self.cli(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def call(self, method, path, /, **body):
        response = self.http.request(method, f"/api{path}", json=body if method in ("POST", "PATCH") else None)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, /, **body):
        return self.call("POST", path, **body)

    def patch(self, path, /, **body):
        return self.call("PATCH", path, **body)

    def add_scripted_agent(self, *flags, default="", **fields):
        sessions = self.home / "scripted-sessions"
        sessions.mkdir(exist_ok=True)
        name = f"scripted-{next(self._numbers)}"
        command = {"command": sys.executable, "args": ["-S", SCRIPTED_AGENT, *flags]}
        env = {"SCRIPTED_SESSIONS": str(sessions), "SCRIPTED_DEFAULT": default}
        return self.post("/harnesses", **{"id": name, "name": "Scripted", "env": env, **command, **fields})["id"]

    def add_waking_agent(self, **fields):
        """The scripted agent under Claude's name, so that it can say that it waits for a background command."""
        (program := self.home / "bin" / "claude-agent-acp").parent.mkdir(exist_ok=True)
        if not program.exists():
            program.symlink_to(os.path.realpath(sys.executable))
        return self.add_scripted_agent(command=str(program), **fields)

    def live_agents(self, task):
        return self.get(f"/live-agents?task_id={task['id']}")

    def end_agents(self, task):
        """End the task's idle agents, so that its next prompt starts one again."""
        for agent in self.live_agents(task):
            self.http.delete(f"/api/live-agents/{agent['id']}")
        eventually(lambda: not self.live_agents(task))

    def new_repository(self):
        checkout = make_repository(self.home / "my projects" / f"café {next(self._numbers)}")
        return checkout, self.post("/repositories", path=str(checkout))["id"]

    def new_task(self, title="Fix the café's menu", **fields):
        """A task with a repository of its own, at `task["checkout"]`."""
        checkout, repository_id = self.new_repository()
        return self.post("/tasks", title=title, repository_ids=[repository_id], **fields) | {"checkout": checkout}

    def prompt(self, task, *steps, **fields):
        return self.post(f"/tasks/{task['id']}/runs", prompt=script(*steps), **fields)

    def run(self, run):
        return self.get(f"/runs/{run['id']}")

    def ended(self, run, seconds=90):
        try:
            eventually(lambda: self.run(run)["ended_at"], seconds)
        except AssertionError as error:
            error.add_note(
                f"{self.run(run)}\n{self.events(run)[-8:]}\n{self.get('/gates')}\n{self.log.read_text()[-2000:]}"
            )
            raise
        return self.run(run)

    def process_of(self, process):
        return self.get(f"/processes/{process['id']}")

    def exited(self, process):
        return eventually(lambda: (found := self.process_of(process))["ended_at"] and found)

    def add_template(self, intent, command, **fields):
        """Of a provider of its own."""
        fields = {"provider": f"provider-{next(self._numbers)}", "name": "Own", **fields}
        return self.post("/command-templates", intent=intent, command=command, **fields)

    def events(self, run):
        events = []
        while page := self.get(f"/runs/{run['id']}/events?limit=1000&after={len(events) and events[-1]['seq']}"):
            events += page
        return events

    def said(self, run):
        return "".join(event["text"] for event in self.events(run) if event["type"] == "message")

    def gate(self, task):
        return eventually(lambda: self.get(f"/gates?task_id={task['id']}"))[0]

    def worker_of(self, run):
        """The process that executes a running run."""
        return self.column("run", run, "pid")

    def column(self, model, row, name):
        return self.sql(f"SELECT {name} FROM agents_{model} WHERE id = ?", row["id"])[0][0]

    def sql(self, statement, *values):
        if self.postgres:
            with self.postgres.connect(self.database) as database:
                cursor = database.execute(statement.replace("?", "%s"), values or None)
                database.execute("NOTIFY agentic, '*'")
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.data / "agentic.sqlite3", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    @contextmanager
    def database_held(self):
        if self.postgres:
            database = self.postgres.connect(self.database)
            begin = "BEGIN; SELECT pg_advisory_xact_lock(1); LOCK TABLE agents_run IN EXCLUSIVE MODE"
        else:
            database, begin = sqlite3.connect(self.data / "agentic.sqlite3", timeout=30), "BEGIN IMMEDIATE"
        with closing(database):
            database.execute(begin)
            yield

    def processes(self):
        """Every live process with this server's scratch home, wherever it has moved in the tree."""
        found = psutil.process_iter(["environ", "cmdline", "name"])
        return [each for each in found if (each.info["environ"] or {}).get("HOME") == str(self.home)]

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, *words):
        """The supervisor's child whose command line has `words`, if it is there."""
        children = psutil.Process(self.process.pid).children()
        return next((each for each in children if set(words) <= set(words_of(each))), None)
