"""Merges the partial and differing updates that agents send into one shape for a tool call."""

import difflib
import json
import re
import shlex
from pathlib import Path
from typing import Any, TypedDict

from agents.acp.own_commands import MCP_NAME
from agents.acp.payloads import block_text, bounded, dicts_at, dig, text_at
from tasks.lib.json_types import JsonObject
from tasks.lib.text import MAX_TEXT, clip, without_colours

UNFINISHED = ("pending", "in_progress")
# Our own status, for a command that goes on after its turn.
BACKGROUND = "background"
MAX_DIFFS = 20
MAX_PLAN = 500_000
# difflib is quadratic at worst. Past this many differing lines a diff shows all old lines, then all new ones.
MAX_LINES_MATCHED = 3000
CONTEXT_LINES = 3
WEB_SEARCH = "web-search"


class Diff(TypedDict):
    path: str
    patch: str
    added: int
    removed: int


class ToolCall(TypedDict, total=False):
    id: str
    title: str
    kind: str
    status: str
    paths: list[str]
    command: str
    folder: str
    url: str
    tool: str
    own_tool: str
    input: str
    # The Markdown of a plan that the agent wants approved.
    plan: str
    output: str
    output_cut: int
    exit_code: int
    diffs: list[Diff]


def merge(call: ToolCall, update: JsonObject, cwd: str) -> ToolCall:
    """Return `call` with what `update` adds. An update leaves out what did not change."""
    merged: Any = {"id": text_at(update, "toolCallId"), "title": "", "kind": "other", "status": "pending", **call}
    content = dicts_at(update, "content")
    news = {
        "title": text_at(update, "title").replace(f"{cwd}/", "")[:1000],
        "kind": text_at(update, "kind")[:30],
        "status": text_at(update, "status")[:30],
        "paths": [shown_path(path, cwd) for path in paths_in(update)[:MAX_DIFFS]],
        "command": clip(command_in(update)),
        "folder": folder_in(update)[:4096],
        "url": text_at(update, "rawInput", "url")[:4096],
        "tool": tool_in(update)[:200],
        "own_tool": own_tool_in(update),
        "input": clip(json.dumps(bounded(raw), indent=1, ensure_ascii=False), 4000)
        if (raw := update.get("rawInput"))
        else "",
        "diffs": [_diff(item, cwd) for item in [each for each in content if each.get("type") == "diff"][:MAX_DIFFS]],
    }
    merged.update({key: value for key, value in news.items() if value})

    blocks = [block_text(each.get("content")) for each in content if each.get("type") == "content"]
    # Until there is output, Claude sends the command's description in its place.
    if output := "\n".join(
        _without_fence(each) for each in blocks if each != text_at(update, "rawInput", "description")
    ):
        merged["output"] = without_colours(clip(output))
    if merged["kind"] == "switch_mode" and (plan := text_at(update, "rawInput", "plan").strip()):
        merged["plan"] = clip(plan, MAX_PLAN)
    if "plan" in merged:  # Its input and output only repeat it.
        merged["input"] = merged["output"] = ""
    # pi and Codex send a command's output only here, piece by piece.
    if more := text_at(update, "_meta", "terminal_output", "data") + text_at(
        update, "_meta", "terminal_output_delta", "data"
    ):
        output = merged.get("output", "") + without_colours(more)
        merged["output"] = output[-MAX_TEXT:]
        merged["output_cut"] = merged.get("output_cut", 0) + len(output) - len(merged["output"])
    if isinstance(code := dig(update, "_meta", "terminal_exit", "exit_code"), int):
        merged["exit_code"] = code
    return merged


def paths_in(update: JsonObject) -> list[str]:
    """Return every path that the update names, wherever the agent put it."""
    places = [*dicts_at(update, "locations"), *dicts_at(update, "content"), *dicts_at(update, "rawInput", "files")]
    keys = ("path", "file_path", "filePath", "filepath", "notebook_path", "movePath", "move_path", "parentDir")
    found = (text_at(place, key) for place in [*places, update.get("rawInput")] for key in keys)
    return list(dict.fromkeys(path for path in found if path))


def command_in(update: JsonObject) -> str:
    command = dig(update, "rawInput", "command")
    if isinstance(command, list):
        return text_at(shlex.join(map(str, command)))
    return text_at(command)


def folder_in(update: JsonObject) -> str:
    """Return where a command is to run, if the update says. One with a shell or variables of its own is outside."""
    if any(dig(update, "rawInput", key) for key in ("shell", "env", "additionalPermissions")):
        return "/"
    return text_at(update, "rawInput", "cwd") or text_at(update, "rawInput", "workdir")


def tool_in(update: JsonObject) -> str:
    """Return `server/tool` for an MCP server's tool, or `WEB_SEARCH`. The title is not trusted."""
    by_gemini = dig(update, "_meta", "gemini-cli", "mcp")
    by_codex = dig(update, "_meta", "is_mcp_tool_call") and update.get("rawInput")
    if found := re.fullmatch(r"mcp__(.+?)__(.+)", text_at(update, "name")):
        return f"{found[1]}/{found[2]}"
    if text_at(update, "name") == "WebSearch" or text_at(update, "toolCallId").startswith("google_web_search__"):
        return WEB_SEARCH
    server = text_at(by_gemini, "server_name") or text_at(by_codex, "server")
    return f"{server}/{text_at(by_gemini, 'tool_name') or text_at(by_codex, 'tool')}" if server else ""


def own_tool_in(update: JsonObject) -> str:
    """Return which of our MCP tools the update calls."""
    found = re.fullmatch(rf"{MCP_NAME}/([a-z]{{1,30}})", tool_in(update))
    return found[1] if found else ""


def shown_path(path: str, cwd: str) -> str:
    return str(Path(path).relative_to(cwd)) if Path(path).is_relative_to(cwd) else path[:4096]


def _without_fence(text: str) -> str:
    """Return what is inside, if the whole text is one Markdown code block. Claude sends its tools' output so."""
    found = re.fullmatch(r"(`{3,})\w*\n(.*)\n\1", text, re.DOTALL)
    return found[2] if found and f"\n{found[1]}" not in found[2] else text


def _diff(item: JsonObject, cwd: str) -> Diff:
    old, new = text_at(item, "oldText").splitlines(), text_at(item, "newText").splitlines()
    start = max(_common_lines(old, new) - CONTEXT_LINES, 0)
    end = max(_common_lines(old[start:][::-1], new[start:][::-1]) - CONTEXT_LINES, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if len(old) + len(new) > MAX_LINES_MATCHED:
        lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    else:
        hunks = list(difflib.unified_diff(old, new, lineterm="", n=CONTEXT_LINES))[3:]
        # Agents often send only an excerpt of the file, so line numbers would mislead.
        lines = ["@@" if line.startswith("@@") else line for line in hunks]
    return Diff(
        path=shown_path(text_at(item, "path"), cwd),
        patch=clip("\n".join(lines)),
        added=sum(line.startswith("+") for line in lines),
        removed=sum(line.startswith("-") for line in lines),
    )


def _common_lines(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(old), len(new)))
