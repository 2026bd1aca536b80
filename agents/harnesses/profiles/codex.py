"""The profile of Codex."""

import json
import os

from django.utils.translation import gettext_lazy as _

from agents.acp import shell
from agents.acp.limits import limit_in
from agents.acp.payloads import dig, text_at
from agents.harnesses.profiles.base import Files, Launch, Profile, inline_config
from tasks.lib.json_types import JsonObject

FEATURES_OFF = ("shell_tool", "unified_exec", "multi_agent", "multi_agent_v2", "apps", "plugins", "goals", "hooks")
READING = {"web_search": "disabled", "agents": {"enabled": False}, "features": dict.fromkeys(FEATURES_OFF, False)}


class Codex(Profile):
    program = "codex-acp"
    packages = ("@agentclientprotocol/codex-acp",)
    login = "codex-acp login"
    provider = "codex"
    model_sources = ("~/.codex/config.toml#model",)
    files = Files(
        state=("$CODEX_HOME/sessions/",),
        login="$CODEX_HOME/auth.json",
        config=tuple(
            f"$CODEX_HOME/{name}" for name in ("*.toml", "*.md", "hooks*", "prompts", "rules", "skills/[!.]*")
        ),
        settings=("$CODEX_HOME/config.toml", "$CODEX_HOME/hooks.json"),
    )
    model_providers = ("openai",)
    asking_modes = frozenset({"read-only"})
    caveat = _(
        "Without asking it searches the web, runs commands in its read-only sandbox, "
        "and runs those that your ~/.codex/rules allow."
    )

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        config = inline_config(env, "CODEX_CONFIG") | (READING if read_only else {})
        # A repository's rules could run commands unasked. Distrusting it also drops its AGENTS.md, so only then.
        if os.path.exists(os.path.join(cwd, ".codex", "rules")):
            config["projects"] = {cwd: {"trust_level": "untrusted"}}
        return Launch(env={"INITIAL_AGENT_MODE": "read-only", "CODEX_CONFIG": json.dumps(config)}, mode="read-only")

    def requested_call(self, call: JsonObject) -> JsonObject:
        """Unquote a command that has both kinds of quotes. The adapter leaves that as the one word that bash got."""
        command = text_at(call, "rawInput", "command")
        script = shell.parse(command)
        words = [each.text for words in script.commands for each in words]
        if not script.is_plain or len(words) != 1 or script.reads or script.writes or command[0] not in "'\"":
            return call
        is_program = os.path.lexists(os.path.join(text_at(call, "rawInput", "cwd"), words[0]))
        return call if is_program else call | {"rawInput": call["rawInput"] | {"command": words[0]}}

    def intercept(self, update: JsonObject) -> bool:
        if retried := text_at(update, "_meta", "codex", "error", "additionalDetails"):
            self.limit = limit_in(retried)
        if dig(update, "_meta", "codex", "threadStatus", "type") == "systemError":
            self.failure = " "
        elif self.failure and update.get("sessionUpdate") == "agent_message_chunk":
            self.failure += text_at(update, "content", "text")  # The error follows, as if the model had said it.
            return True
        return False
