"""The profile of pi."""

import json
import re

from django.utils.translation import gettext_lazy as _

from agents.acp.limits import limit_in
from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.harnesses.profiles.base import ASSETS, Files, Launch, Profile
from tasks.lib.json_types import JsonObject

KINDS = {"read": "read", "ls": "read", "grep": "search", "find": "search", "write": "edit", "edit": "edit"}
READ_ONLY_FLAGS = "--no-extensions --no-approve --no-mcp --tools read,grep,find,ls"
REPORT = "agentic:message "
RETRY_CHATTER = re.compile(r"Retrying \(attempt \d+/\d+, waiting \w+\)\.\.\.|Retry finished, resuming\.")


class Pi(Profile):
    program = "pi-acp"
    packages = ("pi-acp", "@earendil-works/pi-coding-agent")
    login = "pi-acp --terminal-login"
    provider = "pi"
    model_sources = ("~/.pi/agent/settings.json#{defaultProvider}/{defaultModel}",)
    files = Files(
        state=("$PI_CODING_AGENT_DIR/sessions/", "$HOME/.pi/pi-acp/"),
        login="$PI_CODING_AGENT_DIR/auth.json",
        config=("$PI_CODING_AGENT_DIR/*",),
        settings=("$PI_CODING_AGENT_DIR/mcp.json", "$PI_CODING_AGENT_DIR/settings.json"),
    )
    asks_first = True
    caveat = ""

    def programs(self, command: str, env: dict[str, str]) -> list[str]:
        return [command, _pi_in(env)]

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        return Launch(
            env={
                "PI_ACP_PI_COMMAND": str(ASSETS / "pi-wrapper"),
                "AGENTIC_PI": _pi_in(env),
                "AGENTIC_PI_FLAGS": READ_ONLY_FLAGS if read_only else "",
            }
        )

    def requested_call(self, call: JsonObject) -> JsonObject:
        if call.get("title") != "agentic:permission":
            return call
        request = json.loads(text_at(call, "rawInput", "message"))
        tool, arguments = text_at(request, "tool"), dig(request, "input")
        kind = "execute" if tool == "bash" else KINDS.get(tool, "other")
        # pi drops a leading @, and its listing tools default to the current folder.
        path = text_at(arguments, "path").removeprefix("@") or ("." if kind in ("read", "search") else "")
        edits = dicts_at(arguments, "edits") or [{"newText": dig(arguments, "content"), **(arguments or {})}]
        return {
            "toolCallId": dig(request, "toolCallId"),
            "title": f"{tool} {path}".strip(),
            "name": tool,
            "kind": kind,
            "rawInput": arguments,
            "locations": [{"path": path}] if path else [],
            "content": [{**edit, "type": "diff", "path": path} for edit in edits] if kind == "edit" else [],
        }

    def intercept(self, update: JsonObject) -> bool:
        text = text_at(update, "content", "text")
        if RETRY_CHATTER.fullmatch(text):
            return True
        # Only our extension's notices have this `_meta`; a model cannot forge it.
        if not dig(update, "_meta", "piAcp", "notify") or not text.startswith(REPORT):
            return False
        report = json.loads(text.removeprefix(REPORT))
        has_failed = dig(report, "stopReason") == "error"
        self.failure = (text_at(report, "errorMessage") or str(_("no reason was given"))) if has_failed else ""
        self.limit = limit_in(self.failure)
        usage = dig(report, "usage")
        if used := total_at(usage, "input", "cacheRead", "cacheWrite"):
            cost = dollars_at(usage, "cost", "total")
            self.spent.append(Spend(used, total_at(usage, "cacheRead"), total_at(usage, "output"), cost))
        return True


def _pi_in(env: dict[str, str]) -> str:
    return env.get("PI_ACP_PI_COMMAND", "pi")
