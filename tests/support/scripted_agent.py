"""An ACP agent that does what its prompt says, including the ways in which real agents go wrong.

The newest `SCRIPT [[step, arguments...], ...]` line in the prompt is played; each step is a function below.
With none, that in the variable SCRIPTED_DEFAULT is.
Flags: --silent (never answers), --logged-out, --garbage, --forgetful (cannot reopen sessions), --version-2,
--wants-authenticate, --efforts (offers them).
"""

import fcntl
import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

inbox = queue.Queue()
cancelled = threading.Event()
process_name = uuid.uuid4()
session = {}
turn_usage = {}
turn_locks = []
STORE = Path(os.environ.get("SCRIPTED_HOST_SESSIONS") or os.environ.get("SCRIPTED_SESSIONS", "."))


class EndTurn(Exception):
    """Carries the answer to the prompt."""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(fields):
    send(method="session/update", params={"sessionId": session["id"], "update": fields})


def say(text, kind="agent_message_chunk"):
    update({"sessionUpdate": kind, "content": {"type": "text", "text": text}})


def think(text):
    say(text, "agent_thought_chunk")


def count(last, pause=0.0):
    """Say the numbers up to `last`. A reopened session goes on after those that it has said."""
    began = time.monotonic()
    for done, number in enumerate(range(session.get("counted", 0) + 1, last + 1), 1):
        session["counted"] = number
        save()
        say(f"{number} ")
        time.sleep(max(began + done * pause - time.monotonic(), 0))


def recount():
    """Have `count` begin again, unless this prompt carries on with one that was cut off."""
    if not session["prompts"][-1].startswith("You were interrupted"):
        session["counted"] = 0


def stamp(chunks, pause):
    """Say numbered chunks that carry the time at which they were sent."""
    began = time.monotonic()
    for number in range(1, chunks + 1):
        say(f"{number}@{time.time():.4f}" + ("\n\n" if number % 20 == 0 else " "))
        time.sleep(max(began + number * pause - time.monotonic(), 0))


def flood(rounds, result_bytes=0):
    """Two events a round that cannot be merged, then one tool result of `result_bytes`."""
    for number in range(rounds):
        think(f"Thought {number}")
        say(f"Message {number}")
    output = [{"type": "content", "content": {"type": "text", "text": "BEGIN" + "x" * result_bytes + "END"}}]
    update(
        {"sessionUpdate": "tool_call", "toolCallId": "big", "title": "Big", "status": "completed", "content": output}
    )


def ask(call):
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")]
    call = {"toolCallId": uuid.uuid4().hex, "title": "A tool", **call}
    send(id=0, method="session/request_permission", params={"toolCall": call, "options": options})
    outcome = inbox.get()["result"]["outcome"]
    answer = outcome.get("optionId", outcome["outcome"])
    say(f"[{answer}]")
    return answer == "allow_once"


def elicit(message, properties, required=(), waits=True):
    """Send a form, and say the answer."""
    schema = {"type": "object", "properties": properties, "required": required}
    send(id="form", method="elicitation/create", params={"mode": "form", "message": message, "requestedSchema": schema})
    say(json.dumps(inbox.get()["result"]) if waits else "Asked.")


def write(path, text):
    diff = {"type": "diff", "path": os.path.abspath(path), "oldText": None, "newText": text}
    call = {"toolCallId": uuid.uuid4().hex, "title": f"Write {path}", "kind": "edit"}
    update({"sessionUpdate": "tool_call", **call})
    if is_allowed := ask({**call, "content": [diff]}):
        Path(path).write_text(text)
    update({"sessionUpdate": "tool_call_update", **call, "status": "completed" if is_allowed else "failed"})


def run(command):
    if ask({"kind": "execute", "rawInput": {"command": command}}):
        shell(command)


def shell(command):
    """Run a command without asking, and say its output."""
    say(subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout)


def escape(pid_file):
    """Leave behind a process with a session and an environment of its own, which ignores SIGTERM."""
    script = f"trap '' TERM; echo $$ > '{pid_file}.new'; mv '{pid_file}.new' '{pid_file}'; while :; do sleep 1; done"
    subprocess.Popen(["sh", "-c", script], start_new_session=True, env={"PATH": os.environ["PATH"]})
    wait_for(pid_file)


def linger():
    """Leave behind a process in a session of its own, which ignores SIGTERM."""
    subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 3600"], start_new_session=True)


def whoami():
    say(str(process_name))


def background(command, steps=None):
    """Leave a command running, as real agents do. With `steps`, wake up to play them when it has ended."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(["sh", "-c", command], start_new_session=True, **quiet)
    say("Started.")
    if steps is None:
        threading.Thread(target=process.wait, daemon=True).start()
        return

    def wake():
        process.wait()
        inbox.put({"wake": steps})

    as_claude(subtype="background_tasks_changed", tasks=[{"task_id": "1"}])
    threading.Thread(target=wake, daemon=True).start()


def as_claude(**message):
    """Only Claude's profile reads these. `Server.add_waking_agent` gives a harness that profile."""
    send(method="_claude/sdkMessage", params={"sessionId": session["id"], "message": {"type": "system", **message}})


def wake_up(steps):
    as_claude(subtype="task_notification", summary="The tests have ended")
    as_claude(subtype="background_tasks_changed", tasks=[])
    as_claude(subtype="session_state_changed", state="running")
    play(steps)
    as_claude(subtype="session_state_changed", state="idle")


def wait_for(path, pause=0.02):
    while not os.path.exists(path):
        if cancelled.wait(pause):
            raise EndTurn({"result": {"stopReason": "cancelled"}})


def hang():
    """Ignore both session/cancel and SIGTERM."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    time.sleep(3600)


def sleep(seconds):
    time.sleep(seconds)


def spend(dollars, tokens=1000):
    """Report the session's cost so far, and end with the turn's tokens."""
    session["cost"] = session.get("cost", 0) + dollars
    turn_usage.update(inputTokens=turn_usage.get("inputTokens", 0) + tokens, outputTokens=0)
    save()
    cost = {"amount": session["cost"], "currency": "USD"}
    update({"sessionUpdate": "usage_update", "used": tokens, "size": 100_000, "cost": cost})


def alone(folder):
    """Hold a lock until this agent has finished its turn or died, and leave a mark if another has it."""
    turn_locks.append(lock := os.open(Path(folder, "lock"), os.O_CREAT | os.O_WRONLY))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        Path(folder, "overlap").touch()


def recall():
    say(json.dumps({key: session.get(key) for key in ("id", "prompts", "model", "mode", "blocks", "thought_level")}))


def raw(line):
    print(line, flush=True)


def complain(text):
    print(text, file=sys.stderr, flush=True)


def die(code, last_words):
    complain(last_words)
    os._exit(code)


def answer(fields):
    raise EndTurn(fields)


def once(path, steps):
    """Play `steps` unless an earlier attempt has."""
    if not os.path.exists(path):
        Path(path).touch()
        play(steps)


def when(words, steps):
    """Play `steps` and end the turn, if the prompt begins with `words`."""
    if session["prompts"][-1].startswith(words):
        play(steps)
        raise EndTurn({"result": {"stopReason": "end_turn"}})


def when_told(words, steps):
    """Play `steps` if any prompt of the session has had a section `words`."""
    if any(f"### {words}" in each for each in session["prompts"]):
        play(steps)


def merge_as_asked():
    """Commit, and run the `git merge` that the last of a workflow's earlier steps asks for. The other side wins."""
    last = session["prompts"][-1].rpartition("\n### ")[2]
    if name := last.partition("with `git merge ")[2].partition("`")[0]:
        shell(f"git add -A; git commit -qm Work; git merge -q --no-edit -X theirs {name}")


def play(steps):
    for name, *arguments in steps:
        globals()[name](*arguments)


def play_file(path):
    play(json.loads(Path(path).read_text()))


def save():
    draft = STORE / f"{session['id']}.draft"
    draft.write_text(json.dumps(session))
    draft.replace(STORE / session["id"])


def take_turn(blocks):
    cancelled.clear()
    turn_usage.clear()
    session["prompts"].append(blocks[0]["text"])
    session["blocks"] = blocks[1:]
    save()
    lines = [os.environ.get("SCRIPTED_DEFAULT", ""), *blocks[0]["text"].splitlines()]
    scripts = [line.partition("SCRIPT ")[2] for line in lines if "SCRIPT [" in line]
    try:
        play(json.loads(scripts[-1]) if scripts else [["say", "No script."]])
    except EndTurn as end:
        return end.args[0]
    finally:
        while turn_locks:
            os.close(turn_locks.pop())
    return {"result": {"stopReason": "cancelled" if cancelled.is_set() else "end_turn", "usage": turn_usage}}


def choices():
    def option(category, *values):
        offered = [{"value": value, "name": value.title()} for value in values]
        return {
            "id": category,
            "category": category,
            "type": "select",
            "currentValue": session.get(category, values[0]),
            "options": offered,
        }

    efforts = [option("thought_level", "medium", "high")] if "--efforts" in sys.argv else []
    return {"configOptions": [option("model", "small", "large"), option("mode", "build", "plan"), *efforts]}


def reply(method, params):
    if method == "initialize":
        takes = {"image": True, "embeddedContext": "--links-only" not in sys.argv}
        capabilities = {"loadSession": "--forgetful" not in sys.argv, "promptCapabilities": takes}
        ways = [{"id": "own"}, {"id": "by-hand", "type": "terminal"}] if "--wants-authenticate" in sys.argv else []
        version = 2 if "--version-2" in sys.argv else 1
        return {"result": {"protocolVersion": version, "agentCapabilities": capabilities, "authMethods": ways}}
    if (method, params) == ("authenticate", {"methodId": "own"}):
        sys.argv.remove("--wants-authenticate")
        return {"result": {}}
    if "--logged-out" in sys.argv or "--wants-authenticate" in sys.argv:
        return {"error": {"code": -32000, "message": "Authentication required"}}
    if method == "session/new":
        session.update(id=uuid.uuid4().hex, prompts=[])
        commands = [{"name": "review", "description": "Review the changes"}, {"name": "compact", "description": ""}]
        update({"sessionUpdate": "available_commands_update", "availableCommands": commands})
        return {"result": {"sessionId": session["id"], **choices()}}
    if method == "session/load" and (STORE / params["sessionId"]).exists():
        session.update(json.loads((STORE / params["sessionId"]).read_text()))
        say("REPLAYED")
        return {"result": choices()}
    if method == "session/set_config_option" and params["value"] in (
        "small",
        "large",
        "build",
        "plan",
        "medium",
        "high",
    ):
        session[params["configId"]] = params["value"]
        return {"result": choices()}
    if method == "session/set_config_option" and params["value"] == "default":
        return {"result": {}}
    if method == "session/prompt":
        return take_turn(params["prompt"])
    return {"error": {"code": -32602, "message": "Invalid params"}}


def listen():
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            cancelled.set()
        else:
            inbox.put(message)
    inbox.put(None)


if __name__ == "__main__":
    while "--garbage" in sys.argv:
        print("Welcome to an interactive program!", flush=True)
    threading.Thread(target=listen, daemon=True).start()
    while request := inbox.get():
        if "wake" in request:
            wake_up(request["wake"])
        elif "--silent" not in sys.argv and "method" in request:
            send(id=request["id"], **reply(request["method"], request["params"]))
