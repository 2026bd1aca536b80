"""Reads the rules in a user's own settings for an agent. A repository's settings are never read: agents write those.

Each reader returns rules in the order in which its agent tries them, and leaves out what it cannot translate.
"""

import ast
import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from agents.acp.payloads import count_at, dicts_at, dig, text_at, texts_at
from agents.acp.tool_calls import WEB_SEARCH
from agents.harnesses.models import Harness
from agents.harnesses.settings_files import read_settings
from agents.rules.matching import Decision, Rule, Subject, strictest_first
from agents.sandbox.machine import places_in
from tasks.lib.json_types import JsonObject

CALL = re.compile(r"\s*([\w*.-]+)(?:\((.*)\))?\s*", re.DOTALL)
Places = dict[str, str]


def rules_of(harness: Harness, env: dict[str, str], folder: str = "") -> list[Rule]:
    """Return the user's rules for an agent that works in `folder`."""
    reader = READERS.get(harness.profile.provider)
    rules = reader(places_in(env), os.path.realpath(folder) if folder else ".") if reader else []
    # Settings may be linked into the very folder, as with dotfiles. The agent could then allow itself anything.
    return [each for each in rules if each.decision != Decision.ALLOW or not _is_in(each.source, folder)]


def _is_in(file: str, folder: str) -> bool:
    return bool(folder) and Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder))


def _of_claude(places: Places, folder: str) -> list[Rule]:
    file = Path(places["CLAUDE_CONFIG_DIR"], "settings.json")
    permissions, rules = dig(read_settings(file), "permissions"), []
    for decision in Decision:
        for found in filter(None, map(CALL.fullmatch, texts_at(permissions, decision.value))):
            tool, detail = found[1], found[2] or "*"
            if tool == "Bash":
                rules.append(Rule.for_command(decision, re.sub(r":\*$", " *", detail), str(file)))
            elif tool in ("Read", "Edit"):
                subject = Subject.READ if tool == "Read" else Subject.EDIT
                paths = _claude_paths(detail, places, folder, decision) if found[2] else ["*"]
                rules += [Rule(decision, subject, each, str(file)) for each in paths]
            elif tool == "WebFetch":
                rules.append(Rule(decision, Subject.HOST, detail.removeprefix("domain:").lower(), str(file)))
            elif tool == "WebSearch":
                rules.append(Rule(decision, Subject.TOOL, WEB_SEARCH, str(file)))
            elif tool.startswith("mcp__") and not found[2]:
                server, _parting, name = tool.removeprefix("mcp__").partition("__")
                rules.append(Rule(decision, Subject.TOOL, f"{server}/{name or '*'}", str(file)))
    return rules


def _claude_paths(pattern: str, places: Places, folder: str, decision: Decision) -> list[str]:
    """Translate a pattern like those of `.gitignore`. Our `*` also crosses folders, so it must not widen an allow."""
    if decision == Decision.ALLOW and "*" in pattern.removesuffix("/**"):
        return []
    starts = {"//": "", "~/": os.path.realpath(places["HOME"]), "/": os.path.realpath(places["CLAUDE_CONFIG_DIR"])}
    start = next((each for each in starts if pattern.startswith(each)), "./")
    rest = pattern.removeprefix(start).removesuffix("/**").rstrip("/")
    rest = f"**/{rest}" if start == "./" and "/" not in rest and decision != Decision.ALLOW else rest
    forms = dict.fromkeys(rest.replace("**/", each) for each in ("", "*/"))
    return [f"{starts.get(start, folder)}/{form}{below}" for form in forms for below in ("", "/*")]


def _of_opencode(places: Places, folder: str) -> list[Rule]:
    rules: list[Rule] = []
    for name in ("config.json", "opencode.json", "opencode.jsonc"):
        settings = read_settings(file := Path(places["XDG_CONFIG_HOME"], "opencode", name))
        for layer in (dig(settings, "permission"), dig(settings, "agent", "build", "permission")):
            for tool, patterns in _as_table(layer).items():
                for pattern, action in _as_table(patterns).items():
                    if action in Decision.values:
                        rules += _opencode_rules(
                            Decision(str(action)), tool, pattern, str(file), places["HOME"], folder
                        )
    return rules[::-1]  # The last that matches counts.


def _as_table(value: object) -> dict[str, object]:
    return value if isinstance(value, dict) else {"*": value}


def _opencode_rules(decision: Decision, tool: str, pattern: str, file: str, home: str, folder: str) -> Iterator[Rule]:
    path = re.sub(r"^(~|\$HOME)(?=/)", lambda _found: os.path.realpath(home), pattern)
    path = path if path.startswith(("/", "*")) else f"{folder}/{path}"
    if tool in ("bash", "*"):
        yield Rule.for_command(decision, pattern, file)
    if tool in ("read", "edit"):
        # Outside its folder OpenCode goes by `external_directory` too, so these allow nothing there.
        path = f"{folder}/{path}" if decision == Decision.ALLOW and path.startswith("*") and path != "*" else path
        yield Rule(decision, Subject.READ if tool == "read" else Subject.EDIT, path, file)
    if tool == "external_directory" and decision == Decision.ALLOW:
        yield from (Rule(decision, Subject.READ, each, file) for each in {path, path.rstrip("*").rstrip("/") or "*"})
    if tool == "webfetch":
        yield Rule(decision, Subject.HOST, "*", file)
    if tool == "websearch":
        yield Rule(decision, Subject.TOOL, WEB_SEARCH, file)


def _of_gemini(places: Places, folder: str) -> list[Rule]:
    home = Path(places["GEMINI_CLI_HOME"], ".gemini")
    tools, rules = dig(read_settings(file := home / "settings.json"), "tools"), []
    for key, decision in (("exclude", Decision.DENY), ("allowed", Decision.ALLOW)):
        for found in filter(None, map(CALL.fullmatch, texts_at(tools, key))):
            rules += _gemini_rules(decision, found[1], [found[2]] if found[2] else [], str(file))
    decisions = {"allow": Decision.ALLOW, "deny": Decision.DENY, "ask_user": Decision.ASK}
    entries = [(each, file) for file in home.glob("policies/*.toml") for each in dicts_at(read_settings(file), "rule")]
    entries.sort(key=lambda each: (-(count_at(each[0], "priority") or 0), each[0].get("decision") == "allow"))
    for entry, file in entries:
        applies = "default" in (texts_at(entry, "modes") or ["default"]) and entry.get("interactive", True)
        if (chosen := decisions.get(text_at(entry, "decision"))) and applies:
            rules += _gemini_policy(chosen, entry, str(file))
    return rules


def _gemini_policy(decision: Decision, entry: JsonObject, file: str) -> list[Rule]:
    tools, of_command = texts_at(entry, "toolName"), text_at(entry, "commandRegex")
    if entry.keys() & {"subagent", "toolAnnotations", "mcpName"}:
        return []
    if not (regex := f'"command":"(?:{of_command})' if of_command else text_at(entry, "argsPattern")):
        return [
            each for tool in tools for each in _gemini_rules(decision, tool, texts_at(entry, "commandPrefix"), file)
        ]
    with contextlib.suppress(re.error):
        if decision != Decision.ALLOW and "run_shell_command" in tools:
            return [Rule(decision, Subject.COMMAND, of_command or regex, file, re.compile(regex))]
    return []


def _gemini_rules(decision: Decision, tool: str, prefixes: list[str], file: str) -> list[Rule]:
    if tool in ("run_shell_command", "ShellTool"):
        return [Rule.for_command(decision, f"{each} *", file) for each in prefixes or [""]]
    others = {"web_fetch": (Subject.HOST, "*"), "google_web_search": (Subject.TOOL, WEB_SEARCH)}
    others |= dict.fromkeys(("write_file", "replace"), (Subject.EDIT, "*"))
    return [Rule(decision, *others[tool], file)] if tool in others else []


def _of_codex(places: Places, folder: str) -> list[Rule]:
    """Read the calls of `prefix_rule`. The files are Starlark, which Python can parse."""
    decisions, rules = {"allow": Decision.ALLOW, "prompt": Decision.ASK, "forbidden": Decision.DENY}, []
    for file in Path(places["CODEX_HOME"]).glob("rules/*.rules"):
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            for call in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "prefix_rule":
                    with contextlib.suppress(ValueError, KeyError, TypeError):
                        given = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
                        choices = [[each] if isinstance(each, str) else each for each in given["pattern"]]
                        decision = decisions[given.get("decision", "allow")]
                        lines = [shlex.join(each) for each in product(*choices)]
                        rules += [Rule.for_command(decision, f"{each} *", str(file)) for each in lines]
    return strictest_first(rules)


READERS: dict[str, Callable[[Places, str], list[Rule]]] = {
    "claude": _of_claude,
    "opencode": _of_opencode,
    "opencode2": _of_opencode,
    "gemini": _of_gemini,
    "codex": _of_codex,
}
