"""The profile of Claude Code."""

import time
from decimal import Decimal

from django.utils.translation import gettext_lazy as _

from agents.acp.connection import RemoteError
from agents.acp.limits import Limit
from agents.acp.payloads import dig
from agents.acp.spend import Spend, dollars_at, total_at
from agents.harnesses.profiles.base import Files, Launch, Profile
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
    "tools": ["Read", "Grep", "Glob"],
    "strictMcpConfig": True,
    "settingSources": ["user"],
    "settings": {"disableAllHooks": True},
}
# Over plain ACP Claude says nothing while it retries, nor what a turn used if that is cut short.
RAW_MESSAGES = [{"type": "system", "subtype": "api_retry"}, {"type": "result"}]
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
    _has_share = False
    caveat = _("It reads inside its folder without asking, and runs the hooks in your and the repository’s settings.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        meta = {"options": READING if read_only else ASKING, "emitRawSDKMessages": RAW_MESSAGES}
        return Launch(mode="default", session_meta={"claudeCode": meta})

    def overhear(self, method: str, params: object) -> None:
        message = dig(params, "message") if method == "_claude/sdkMessage" else None
        if dig(message, "type") == "result":
            self._count_totals(message)
        elif dig(message, "error_status") == 429:
            reason = str(_("429 Too Many Requests"))
            self.limit = Limit(reason, time.time() + total_at(message, "retry_delay_ms") / 1000)
        elif dig(message, "error_status") == 401 and total_at(message, "attempt") > 2:  # It would go on for minutes.
            raise RemoteError({"code": 401, "message": "401 Unauthorized"})

    def count_update(self, update: JsonObject) -> None:
        """Count nothing: `_count_totals` has the same cost, with the tokens that tell where it started from."""

    def count_answer(self, answer: object) -> None:
        """Count the answer only if no totals came, since it lacks Claude's own calls, as for a title or to compact."""
        if not self._has_share:
            super().count_answer(answer)

    def _count_totals(self, result: Json) -> None:
        """Count this turn's share of Claude's running totals. After a kill they go back to what it last saved."""
        by_model = result["modelUsage"].values() if isinstance(result.get("modelUsage"), dict) else []
        used, cached, output = (sum(total_at(each, *kinds) for each in by_model) for kinds in TOTALS)
        cost = dollars_at(result, "total_cost_usd") or Decimal(0)
        if not used:
            return
        at_start = used + output - total_at(result.get("usage"), *THIS_TURN)
        earlier = [each for each in self.readings or [] if each[1] + each[3] <= at_start and Decimal(each[0]) <= cost]
        if self.readings is not None or at_start <= 0:
            before = earlier[-1] if earlier else [0, 0, 0, 0]
            shares = (max(now - then, 0) for now, then in zip((used, cached, output), before[1:], strict=True))
            self.spent.append(Spend(next(shares), next(shares), next(shares), cost - Decimal(before[0])))
            self._has_share = True
        self.readings = [*earlier, [str(cost), used, cached, output]][-READINGS_KEPT:]
