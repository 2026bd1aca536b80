"""The profile of Claude Code."""

import time
from decimal import Decimal

from django.utils.translation import gettext_lazy as _

from agents.acp.activity import Activity
from agents.acp.connection import RemoteError
from agents.acp.limits import Limit
from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.acp.tool_calls import BACKGROUND
from agents.harnesses.profiles.base import Files, Launch, Profile
from agents.harnesses.settings_files import locate
from tasks.lib.json_types import Json, JsonObject

# The mode alone loses to allow rules in the user's or the repository's settings; these win over them.
ASKING = {
    "allowDangerouslySkipPermissions": False,
    "settings": {
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "permissions": {"ask": ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "Monitor", "mcp__*"]},
    },
}
READING = {
    "allowDangerouslySkipPermissions": False,
    "tools": ["Read", "Grep", "Glob"],
    "strictMcpConfig": True,
    "settingSources": ["user"],
    "settings": {"disableAllHooks": True},
}
# Over plain ACP Claude says nothing while it retries or waits, nor what a turn used if that is cut short.
SYSTEM_MESSAGES = ("api_retry", "background_tasks_changed", "task_notification", "session_state_changed")
RAW_MESSAGES = [
    *({"type": "system", "subtype": each} for each in SYSTEM_MESSAGES),
    {"type": "result"},
    {"type": "assistant"},
]
CONFIG = (
    "settings*.json",
    "*.md",
    "*.sh",
    "agents",
    "commands",
    "hooks",
    "output-styles",
    "plugins",
    "rules",
    "skills",
)
READINGS_KEPT = 10
TOTALS = (
    ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
    ("cacheReadInputTokens",),
    ("outputTokens",),
)
THIS_TURN = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Claude(Profile):
    program = "claude-agent-acp"
    packages = ("@agentclientprotocol/claude-agent-acp",)
    login = "claude-agent-acp --cli auth login"
    provider = "claude"
    model_sources = ("~/.claude/settings.json#model",)
    files = Files(
        state=("$CLAUDE_CONFIG_DIR/projects/", "$CLAUDE_CONFIG_DIR/todos/"),
        login="$CLAUDE_CONFIG_DIR/.credentials.json",
        # On macOS its login is in the keychain.
        config=(*(f"$CLAUDE_CONFIG_DIR/{name}" for name in CONFIG), "$HOME/CLAUDE.md", "$HOME/Library/Keychains"),
        copied=("$HOME/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json"),
        settings=("$HOME/.claude.json", "$CLAUDE_CONFIG_DIR/.claude.json", "$CLAUDE_CONFIG_DIR/settings.json"),
        instructions="CLAUDE.md",
    )
    shell_keeps_folder = True
    model_providers = ("anthropic", "amazon-bedrock", "google-vertex")
    asking_modes = frozenset({"default", "plan"})
    asks_first = True
    _has_share = _has_total_cost = False
    _counted_message = _in_background = ""
    caveat = _("It reads inside its folder without asking, and runs the hooks in your and the repository’s settings.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        meta = {"options": READING if read_only else ASKING, "emitRawSDKMessages": RAW_MESSAGES}
        plans = locate("~/.claude/plans", env), "*.md"
        return Launch(mode="default", session_meta={"claudeCode": meta}, plans=plans)

    def overhear(self, method: str, params: object) -> None:
        message = dig(params, "message") if method == "_claude/sdkMessage" else None
        if dig(message, "type") == "result":
            self._count_totals(message)
        elif dig(message, "type") == "assistant":
            self._count_call(dig(message, "message"))
        elif dig(message, "error_status") == 429:
            reason = str(_("429 Too Many Requests"))
            self.limit = Limit(reason, time.time() + total_at(message, "retry_delay_ms") / 1000)
        elif dig(message, "error_status") == 401 and total_at(message, "attempt") > 2:  # It would go on for minutes.
            raise RemoteError({"code": 401, "message": "401 Unauthorized"})

    def note_activity(self, method: str, params: object, activity: Activity) -> None:
        message = dig(params, "message") if method == "_claude/sdkMessage" else None
        match dig(message, "subtype"):
            case "background_tasks_changed":
                activity.awaited = len(dicts_at(message, "tasks"))
            case "task_notification" if activity.awaited:
                activity.tell(text_at(message, "summary"))
            case "session_state_changed":
                activity.is_working = dig(message, "state") != "idle"

    def intercept(self, update: JsonObject) -> bool:
        if dig(update, "_meta", "claudeCode", "toolResponse", "backgroundTaskId"):
            self._in_background = text_at(update, "toolCallId")
        elif update.get("status") == "completed" and update.get("toolCallId") == self._in_background:
            update["status"] = BACKGROUND
        return False

    def count_update(self, update: JsonObject) -> None:
        """Count nothing: `_count_totals` has the same cost, with the tokens that tell where it started from."""

    def count_answer(self, answer: object) -> None:
        """Count the answer only if no totals came, since it lacks Claude's own calls, as for a title or to compact."""
        if not self._has_share:
            super().count_answer(answer)

    def _count_call(self, reply: Json) -> None:
        """Count a model call until the turn's totals come. Each block of a reply repeats its usage."""
        usage = dig(reply, "usage")
        if text_at(reply, "id") != self._counted_message and (tokens := total_at(usage, *THIS_TURN)):
            self._counted_message, output = text_at(reply, "id"), total_at(usage, "output_tokens")
            cached, model = total_at(usage, "cache_read_input_tokens"), text_at(reply, "model")
            self.spent.append(Spend(tokens - output, cached, output, model=model, is_provisional=True))

    def _count_totals(self, result: Json) -> None:
        """Count this turn's share of Claude's running totals. After a kill they go back to what it last saved."""
        by_model = result["modelUsage"].values() if isinstance(result.get("modelUsage"), dict) else []
        used, cached, output = (sum(total_at(each, *kinds) for each in by_model) for kinds in TOTALS)
        cost = dollars_at(result, "total_cost_usd") or Decimal(0)
        if not used:
            if result.get("num_turns") == 0 and not result.get("is_error"):  # A command that needs no model.
                self.spent.append(Spend(0, cost=Decimal(0)))
                self._has_share = True
            return
        at_start = used + output - total_at(result.get("usage"), *THIS_TURN)
        earlier = [each for each in self.readings or [] if each[1] + each[3] <= at_start and Decimal(each[0]) <= cost]
        if self.readings is not None or at_start <= 0:
            before = earlier[-1] if earlier else [0, 0, 0, 0]
            shares = (max(now - then, 0) for now, then in zip((used, cached, output), before[1:], strict=True))
            self.spent.append(Spend(next(shares), next(shares), next(shares), cost - Decimal(before[0])))
            self._has_share = True
        self.readings = [*earlier, [str(cost), used, cached, output]][-READINGS_KEPT:]
