"""Reads the JavaScript of Codex's `exec` tool, in which the model calls its other tools. Nothing is run."""

import re

from agents.monitor.listener import MOST_STEPS, Call, patched_files
from tasks.lib.text import storable

LONGEST_SCRIPT = 200_000
MOST_CALLS = 50
# The closing mark is optional, or a script that was cut short would be searched again from each mark in it.
STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
# Strings and comments are matched too, so that a call that one only mentions is passed over.
TOOL_CALL = re.compile(rf"{STRING}|//[^\n]*|\btools\.(\w+)\s*\(", re.DOTALL)
PROPERTY = re.compile(rf"""["']?\b(\w+)["']?\s*:\s*(?:String\.raw)?({STRING}|\w+)|{STRING}""", re.DOTALL)
VARIABLE = re.compile(rf"\b(?:const|let|var) (\w+)\s*=\s*(?:String\.raw)?({STRING})", re.DOTALL)
FIRST_ARGUMENT = re.compile(rf"\s*(?:String\.raw)?({STRING}|\w+)", re.DOTALL)
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def calls_in(call_id: str, script: str) -> list[Call]:
    """Return the script as one call, which its result will end. A plan that it sets comes first, as its own."""
    found = _tool_calls(script[:LONGEST_SCRIPT])
    plans = [each for each in found if each.kind == "plan"][-1:]
    others = [each for each in found if each.kind != "plan"]
    if not others:
        main = plans.pop() if plans else Call("", "", "exec", {"description": script.strip()[:2000]})
    elif any(each.kind == "execute" for each in others):
        lines = [each.command or f"# {each.name} {each.subject}".strip() for each in others]
        is_known = all(each.command for each in others if each.kind == "execute")
        main = Call("", "", "exec_command", {"cmd": "\n".join(lines) if is_known else script.strip()})
    elif patches := [each.input["input"] for each in others if each.name == "apply_patch"]:
        main = Call("", "", "apply_patch", {"input": "\n".join(patches)})
    else:
        main = others[0]
    return [
        *(Call(f"{call_id}-plan", "completed", each.name, each.input) for each in plans),
        Call(call_id, "in_progress", main.name, main.input),
    ]


def _tool_calls(script: str) -> list[Call]:
    variables: dict[str, str] = dict(VARIABLE.findall(script))
    starts = [each for each in TOOL_CALL.finditer(script) if each[1]][:MOST_CALLS]
    calls = []
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=False):
        arguments = script[start.end() : end]
        pairs = [(name, _text(variables.get(value) or value)) for name, value in PROPERTY.findall(arguments) if name]
        given: dict[str, object] = {name: text for name, text in reversed(pairs) if text}
        if start[1] == "apply_patch":
            first = FIRST_ARGUMENT.match(arguments)
            patch = _text(variables.get(first[1], first[1])) if first else ""
            given = {"input": patch if patched_files(patch) else ""}
        elif start[1] == "update_plan":
            steps, statuses = ([text for name, text in pairs if name == wanted] for wanted in ("step", "status"))
            given = {"plan": [{"step": s, "status": t} for s, t in zip(steps[:MOST_STEPS], statuses, strict=False)]}
        elif "cmd" not in given and "cmd" in variables and re.match(r"\s*\{\s*cmd\s*[,}]", arguments):
            given["cmd"] = _text(variables["cmd"])
        calls.append(Call("", "", start[1], given))
    return calls


def _text(literal: str) -> str:
    """Return the value of a string literal. Anything else gives an empty text."""

    def unescaped(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else ESCAPES.get(escape[2], escape[2])

    if literal[0] not in "\"'`":
        return ""
    text = re.sub(r"(?s)\\(?:u([0-9a-fA-F]{4})|(.))", unescaped, literal[1:-1])
    return storable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
