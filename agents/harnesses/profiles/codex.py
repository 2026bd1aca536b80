"""The profile of Codex."""

import json
import os

from django.utils.translation import gettext_lazy as _

from agents.acp import shell
from agents.acp.limits import limit_in
from agents.acp.payloads import dig, text_at
from agents.harnesses.profiles.base import ASSETS, Files, Launch, Profile, inline_config
from agents.harnesses.settings_files import locate, read_settings
from tasks.lib.json_types import JsonObject

FEATURES_OFF = ("shell_tool", "unified_exec", "multi_agent", "multi_agent_v2", "apps", "plugins", "goals", "hooks")
READING = {"web_search": "disabled", "agents": {"enabled": False}, "features": dict.fromkeys(FEATURES_OFF, False)}
# By itself Codex gives an MCP server one second, and then prompts the model without its tools.
MCP_WAIT_MS = 30_000
IN_OUR_SANDBOX = (
    "You already work inside a sandbox that confines every command, and your own may not start in it. "
    'So run each command with sandbox_permissions "require_escalated". That is approved at once, and asks nobody.'
)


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
    asking_modes = frozenset({"read-only", "plan"})
    asks_first = True
    free_mode = "agent-full-access"
    plan_option = "collaboration_mode"
    counts_only_tokens = True
    caveat = _(
        "Without asking it searches the web, runs commands in its read-only sandbox, "
        "and runs those that your ~/.codex/rules allow."
    )

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        # A login shell sets the PATH anew, without `agentic` and the worktree's own programs.
        config = inline_config(env, "CODEX_CONFIG") | {"allow_login_shell": False} | (READING if read_only else {})
        # A repository's rules could run commands unasked. Distrusting it also drops its AGENTS.md, so only then.
        if os.path.exists(os.path.join(cwd, ".codex", "rules")):
            config["projects"] = {cwd: {"trust_level": "untrusted"}}
        launch = Launch(env={"INITIAL_AGENT_MODE": "read-only", "CODEX_CONFIG": json.dumps(config)}, mode="read-only")
        launch.session_meta = {"mcpStartupAwaitTimeoutMs": MCP_WAIT_MS}
        if _has_key(env) and not _may_have_login(env):
            launch.env |= {"CODEX_PATH": str(ASSETS / "codex-wrapper"), "AGENTIC_CODEX": env.get("CODEX_PATH", "")}
            launch.command_variable = "AGENTIC_CODEX_ACP"
        return launch

    def fit_sandbox(self, launch: Launch, env: dict[str, str]) -> None:
        """Have it bring each command to us. Its one mode without a sandbox never asks, so no rule would hold."""
        config, key = json.loads(launch.env["CODEX_CONFIG"]), "developer_instructions"
        own = text_at(config, key) or text_at(read_settings(locate("~/.codex/config.toml", env)), key)
        launch.env["CODEX_CONFIG"] = json.dumps(config | {key: f"{own}\n\n{IN_OUR_SANDBOX}".strip()})

    def auth_method(self, offered: list[str], env: dict[str, str]) -> str:
        return "api-key" if "api-key" in offered and _has_key(env) else ""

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


def _has_key(env: dict[str, str]) -> bool:
    return bool(env.get("CODEX_API_KEY") or env.get("OPENAI_API_KEY"))


def _may_have_login(env: dict[str, str]) -> bool:
    store = text_at(read_settings(locate("~/.codex/config.toml", env)), "cli_auth_credentials_store")
    return store not in ("", "file") or locate("~/.codex/auth.json", env).exists()
