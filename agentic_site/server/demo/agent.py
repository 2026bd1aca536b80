"""The demo's agent: real ACP, real edits and a real test run, but a script in place of a model."""

import json
import queue
import re
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import Any

BUG = "    share = total_cents // people\n    return [share] * people\n"
FIX = (
    "    share, left_over = divmod(total_cents, people)\n"
    "    return [share + (person < left_over) for person in range(people)]\n"
)
PLAN = ("Find where the cent is lost", "Hand out the remainder", "Run the tests")
SOURCE = Path("tabsplit.py").absolute()

inbox: queue.Queue[dict[str, Any]] = queue.Queue()
cancelled = threading.Event()


class Cancelled(Exception):
    pass


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind_of_update: str, **fields: object) -> None:
    send(method="session/update", params={"sessionId": "demo", "update": {"sessionUpdate": kind_of_update, **fields}})
    if cancelled.is_set():
        raise Cancelled


def say(text: str, kind: str = "agent_message_chunk") -> None:
    for word in text.split(" "):
        update(kind, content={"type": "text", "text": f"{word} "})
        time.sleep(0.03)


def plan(steps_done: int) -> None:
    statuses = ["completed"] * steps_done + ["in_progress"] + ["pending"] * len(PLAN)
    update("plan", entries=[{"content": step, "status": status} for step, status in zip(PLAN, statuses, strict=False)])


def begin(kind: str, title: str, **fields: object) -> str | None:
    """Announce a tool call and ask permission for it. Return its id if it was allowed."""
    call_id = uuid.uuid4().hex
    call = {"toolCallId": call_id, "kind": kind, "title": title, "status": "pending", **fields}
    update("tool_call", **call)
    options = [{"optionId": option, "kind": option, "name": option} for option in ("allow_once", "reject_once")]
    send(id=0, method="session/request_permission", params={"sessionId": "demo", "toolCall": call, "options": options})
    if inbox.get()["result"]["outcome"].get("optionId") == "allow_once":
        time.sleep(0.4)
        return call_id
    update("tool_call_update", toolCallId=call_id, status="failed")
    say("You said no, so I stop here.")
    return None


def end(call: str, output: str = "", status: str = "completed") -> None:
    content = [{"type": "content", "content": {"type": "text", "text": output}}] if output else []
    update("tool_call_update", toolCallId=call, status=status, content=content)


def fix_the_bug() -> None:
    say("The shares come from floor division, which drops the remainder.", "agent_thought_chunk")
    plan(0)
    if not (call := begin("read", "Read tabsplit.py", locations=[{"path": str(SOURCE)}])):
        return
    old = SOURCE.read_text()
    end(call, old)
    plan(1)
    say("`split` rounds every share down. I will give the cents that are left over to the first few people.")
    diff = {"type": "diff", "path": str(SOURCE), "oldText": old, "newText": old.replace(BUG, FIX)}
    if not (call := begin("edit", "Edit tabsplit.py", content=[diff])):
        return
    SOURCE.write_text(diff["newText"])
    end(call)
    plan(2)
    if not (call := begin("execute", "Run the tests", rawInput={"command": "python -m unittest"})):
        return
    tests = subprocess.run([sys.executable, "-m", "unittest"], capture_output=True, text=True)
    end(call, tests.stderr, "failed" if tests.returncode else "completed")
    plan(3)
    verdict = "The tests **fail**; see their output." if tests.returncode else "Both tests **pass**."
    say(f"The shares now add up:\n\n```python\nsplit(1000, 3)  # [334, 333, 333]\n```\n\n{verdict}")


def summarise() -> None:
    if SOURCE.exists() and FIX in SOURCE.read_text():
        summary = "`split` now hands out the cents that are left over, so the shares add up. It is not committed yet."
        steps = {"Hand out the remainder": True, "Review the change and commit it": False, "Refuse zero people": False}
    else:
        summary, steps = "No code has been changed for this task yet.", {"Prompt the agent": False}
    next_steps = [{"text": text, "done": done} for text, done in steps.items()]
    say(json.dumps({"summary": f"{summary} (Written by the demo's script.)", "next_steps": next_steps}))


def propose() -> None:
    fix = {
        "title": "Hand out the cents that are left over",
        "description": "`split` rounds every share down.",
        "commands": ["python3 -m unittest"],
    }
    say(json.dumps({"summary": "The demo's script proposes this one task, whatever the goal.", "tasks": [fix]}))


def name_outcome(outcome: str) -> None:
    command = ["agentic", "workflow", "transit", outcome]
    if call := begin("execute", "Name the outcome", rawInput={"command": " ".join(command)}):
        end(call, subprocess.run(command, capture_output=True, text=True).stderr)
        say(f"A script cannot judge, so I answer *{outcome}*.")


def take_turn(prompt: str) -> str:
    cancelled.clear()
    try:
        if '"next_steps"' in prompt:
            summarise()
        elif prompt.startswith("Plan the work"):
            propose()
        elif outcomes := re.search(r"name this step's outcome, one of: (\w+)", prompt):
            name_outcome(outcomes[1])
        elif SOURCE.exists() and BUG in SOURCE.read_text():
            fix_the_bug()
        else:
            say("I am a script that can only fix the lost cent in *tabsplit*. Settings → Agents has the real agents.")
    except Cancelled:
        return "cancelled"
    return "end_turn"


def listen() -> None:
    for message in map(json.loads, sys.stdin):
        if message.get("method") == "session/cancel":
            cancelled.set()
        else:
            inbox.put(message)
    inbox.put({})


def main() -> None:
    threading.Thread(target=listen, daemon=True).start()
    while request := inbox.get():
        result: dict[str, object] = {}
        match request.get("method"):
            case "initialize":
                result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
            case "session/new":
                result = {"sessionId": f"demo-{uuid.uuid4().hex[:8]}"}
            case "session/prompt":
                result = {"stopReason": take_turn(request["params"]["prompt"][0]["text"])}
        send(id=request["id"], result=result)


if __name__ == "__main__":
    main()
