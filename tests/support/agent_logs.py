"""Writers of small session logs in the five agents' formats, a step at a time as the agents write them."""

import itertools
import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from uuid import uuid4

# Of each answer. Cached tokens are part of the input.
INPUT, CACHED, OUTPUT, COST = 1200, 300, 70, 0.0125


class Log:
    shell = "bash"

    def __init__(self, home, folder="/projects/shop", id=None, at=None):
        self.home, self.folder, self.id, self.at = home, str(folder), id or str(uuid4()), at
        self.numbers = itertools.count(1)
        self.path = home / self.place()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.begin()

    @property
    def now(self):
        return datetime.fromtimestamp(self.at or time.time(), UTC).isoformat(timespec="milliseconds")

    def key(self):
        return f"{self.id[-8:]}-{next(self.numbers):06}"

    def write(self, *records):
        with self.path.open("a") as file:
            file.write("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records))

    def begin(self):
        pass

    def run(self, command, output="ok"):
        self.result(self.call(self.shell, command=command), output)

    def turn(self, prompt="Fix the café’s menu", command="make test", answer="It is fixed."):
        """Two requests to the model."""
        self.prompt(prompt)
        self.run(command, "3 passed")
        self.answer(answer)
        return self


class Claude(Log):
    provider, shell, has_cost = "claude", "Bash", False

    def place(self):
        return f".claude/projects/{self.folder.replace('/', '-')}/{self.id}.jsonl"

    def message(self, role, content, is_side=False, **more):
        facts = {"uuid": self.key(), "timestamp": self.now, "cwd": self.folder, "sessionId": self.id}
        message = {"role": role, "content": content, **more}
        self.write({"type": role, "isSidechain": is_side, "gitBranch": "menu", "message": message, **facts})

    def prompt(self, text):
        self.message("user", text)

    def reply(self, block, stop_reason, is_side=False):
        """The first block's usage is that of a message which is still being written."""
        usage = {"input_tokens": 800, "cache_creation_input_tokens": 100, "cache_read_input_tokens": CACHED}
        facts = {"id": self.key(), "model": "claude-test", "is_side": is_side}
        thought = {"type": "thinking", "thinking": "Let me see."}
        self.message("assistant", [thought], usage=usage | {"output_tokens": 2}, stop_reason=None, **facts)
        self.message("assistant", [block], usage=usage | {"output_tokens": OUTPUT}, stop_reason=stop_reason, **facts)

    def call(self, name, **input):
        self.reply({"type": "tool_use", "id": (id := self.key()), "name": name, "input": input}, "tool_use")
        return id

    def result(self, id, output):
        self.message("user", [{"type": "tool_result", "tool_use_id": id, "content": output}])

    def answer(self, text):
        self.reply({"type": "text", "text": text}, "end_turn")


class Codex(Log):
    provider, has_cost = "codex", False

    def place(self):
        return f".codex/sessions/2026/01/02/rollout-2026-01-02T10-00-00-{self.id}.jsonl"

    def add(self, kind, **payload):
        self.write({"timestamp": self.now, "type": kind, "payload": payload})

    def begin(self):
        self.requests = 0
        self.add("session_meta", id=self.id, cwd=self.folder, git={"branch": "menu"})

    def said(self, role, text):
        self.add("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])

    def prompt(self, text):
        self.add("event_msg", type="task_started", model_context_window=10_000)
        self.said("user", "<environment_context>\n</environment_context>")
        self.add("turn_context", cwd=self.folder, model="gpt-test")
        self.said("user", text)
        self.add("event_msg", type="user_message", message=text)

    def count(self):
        self.requests += 1
        once = {"input_tokens": INPUT, "cached_input_tokens": CACHED, "output_tokens": OUTPUT}
        total = {name: count * self.requests for name, count in once.items()}
        info = {"total_token_usage": total, "last_token_usage": once | {"total_tokens": INPUT + OUTPUT}}
        for _ in range(2):  # It is sent again with each change of the rate limits.
            self.add("event_msg", type="token_count", info=info)

    def call(self, name, command=None, **input):
        name, input = ("shell", {"command": ["bash", "-lc", command]}) if command else (name, input)
        self.add(
            "response_item", type="function_call", name=name, arguments=json.dumps(input), call_id=(id := self.key())
        )
        self.count()
        return id

    def result(self, id, output):
        output = f"Wall time: 1 seconds\nProcess exited with code 0\nOutput:\n{output}"
        self.add("response_item", type="function_call_output", call_id=id, output=output)

    def answer(self, text):
        self.said("assistant", text)
        self.count()
        self.add("event_msg", type="task_complete")


class Pi(Log):
    provider, has_cost = "pi", True

    def place(self):
        return f".pi/agent/sessions/--{self.folder.replace('/', '-')}--/2026_{self.id}.jsonl"

    def begin(self):
        self.write({"type": "session", "version": 3, "id": self.id, "timestamp": self.now, "cwd": self.folder})

    def message(self, role, block, **more):
        message = {"role": role, "content": [block], **more}
        self.write({"type": "message", "id": self.key(), "timestamp": self.now, "message": message})

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})

    def reply(self, block, reason):
        usage = {"input": 800, "cacheWrite": 100, "cacheRead": CACHED, "output": OUTPUT, "cost": {"total": COST}}
        self.message("assistant", block, usage=usage, stopReason=reason, model="m1")

    def call(self, name, **input):
        self.reply({"type": "toolCall", "id": (id := self.key()), "name": name, "arguments": input}, "toolUse")
        return id

    def result(self, id, output):
        self.message("toolResult", {"type": "text", "text": output}, toolCallId=id)

    def answer(self, text):
        self.reply({"type": "text", "text": text}, "stop")


class Gemini(Log):
    provider, shell, has_cost = "gemini", "run_shell_command", False

    def place(self):
        return f".gemini/tmp/{self.folder.rpartition('/')[2]}/chats/session-2026-{self.id[:8]}.jsonl"

    def begin(self):
        (self.path.parent.parent / ".project_root").write_text(self.folder)
        self.write({"sessionId": self.id, "kind": "main"})
        self.prompt("<session_context>\nToday is Friday.\n</session_context>")

    def prompt(self, text):
        message = {"id": self.key(), "timestamp": self.now, "type": "user", "content": [{"text": text}]}
        self.write(message, {"$set": {"lastUpdated": self.now}})

    def answer(self, text):
        tokens = {"input": INPUT, "cached": CACHED, "output": OUTPUT - 20, "thoughts": 20}
        self.last = {"id": self.key(), "timestamp": self.now, "type": "gemini", "content": text, "tokens": tokens}
        self.write(self.last | {"model": "gemini-test"})

    def call(self, name, **input):
        self.answer("")
        self.last["toolCalls"] = [{"id": (id := self.key()), "name": name, "args": input, "status": "scheduled"}]
        self.write(self.last)
        return id

    def result(self, id, output):
        self.last["toolCalls"][0] |= {
            "status": "success",
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }
        self.write(self.last)


class OpenCode(Log):
    provider, has_cost = "opencode", True
    TABLES = """
        PRAGMA journal_mode=WAL;
        CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
        CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE IF NOT EXISTS part (id PRIMARY KEY, message_id, time_updated, data);
    """

    def place(self):
        return ".local/share/opencode/opencode.db"

    @property
    def now(self):
        self.clock = max(int((self.at or time.time()) * 1000), getattr(self, "clock", 0) + 1)
        return self.clock

    def put(self, table, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.executescript(f"PRAGMA synchronous=OFF; {self.TABLES}")
            database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def begin(self):
        self.put("session", self.id, None, self.folder, "New session - 2026", self.now, self.now)

    def message(self, role, part, **info):
        self.last, self.began = self.key(), self.now
        self.update(role, part, **info)

    def update(self, role, part, **info):
        times = {"created": self.began} | ({"completed": self.now} if "finish" in info else {})
        if "finish" in info:
            tokens = {"input": 800, "output": OUTPUT - 20, "reasoning": 20, "cache": {"read": CACHED, "write": 100}}
            info |= {"tokens": tokens, "cost": COST, "modelID": "m1"}
        self.put("part", f"of-{self.last}", self.last, self.now, json.dumps(part))
        self.put("message", self.last, self.id, self.began, self.now, json.dumps({"role": role, "time": times, **info}))

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})

    def call(self, name, **input):
        self.part = {"type": "tool", "tool": name, "callID": self.key(), "state": {"status": "running", "input": input}}
        self.message("assistant", self.part)

    def result(self, id, output):
        self.part["state"] |= {"status": "completed", "output": output}
        self.update("assistant", self.part, finish="tool-calls")

    def answer(self, text):
        self.message("assistant", {"type": "text", "text": text}, finish="stop")


OF_LINES = [Claude, Codex, Pi, Gemini]
ALL = [*OF_LINES, OpenCode]
