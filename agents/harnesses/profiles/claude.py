import time
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext_lazy as _

from agents.acp.connection import RemoteError
from agents.acp.limits import Limit
from agents.acp.payloads import dicts_at, dig
from agents.acp.spend import Spend, dollars_at, total_at
from agents.harnesses.profiles.base import Launch, Profile

# The mode alone loses to allow rules in the user's or the repository's settings; these win over them.
ASKING = {
    "allowDangerouslySkipPermissions": False,
    "settings": {
        "sandbox": {"autoAllowBashIfSandboxed": False},
        "permissions": {"ask": ["Bash", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch", "Monitor"]},
    },
}
READING = {
    "tools": ["Read", "Grep", "Glob"],
    "strictMcpConfig": True,
    "settingSources": ["user"],
    "settings": {"disableAllHooks": True},
}
# Over plain ACP it says nothing while it retries, nor what a turn used if that is cut short.
RAW_MESSAGES = [{"type": "system", "subtype": "api_retry"}, {"type": "result"}]
READINGS_KEPT = 10


class Claude(Profile):
    program = "claude-agent-acp"
    install = "npm install -g @agentclientprotocol/claude-agent-acp"
    login = "claude-agent-acp --cli auth login"
    resume = "cd {cwd} && claude --resume {session}"
    model_sources = ("~/.claude/settings.json#model",)
    asking_modes = frozenset({"default", "plan"})
    caveat = _("It reads inside its folder without asking, and runs the hooks in your and the repository’s settings.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        meta = {"options": READING if read_only else ASKING, "emitRawSDKMessages": RAW_MESSAGES}
        return Launch(mode="default", session_meta={"claudeCode": meta})

    def overhear(self, method: str, params: Any) -> None:
        message = dig(params, "message") if method == "_claude/sdkMessage" else None
        if dig(message, "type") == "result":
            self._count_cost(message)
        elif dig(message, "error_status") == 429:
            reason = str(_("429 Too Many Requests"))
            self.limit = Limit(reason, time.time() + total_at(message, "retry_delay_ms") / 1000)
        elif dig(message, "error_status") == 401 and total_at(message, "attempt") > 2:  # It would go on for minutes.
            raise RemoteError({"code": 401, "message": "401 Unauthorized"})

    def count_update(self, update: dict[str, Any]) -> None:
        """`_count_cost` has the same figure, with the tokens that tell where it started from."""

    def count_answer(self, answer: Any) -> None:
        """Only this list has its side calls, such as for a title, which its cost includes."""
        if not (by_model := dicts_at(answer, "_meta", "quota", "model_usage")):
            super().count_answer(answer)
        for tokens in (each.get("token_count") for each in by_model):
            used = total_at(tokens, "inputTokens", "cachedInputTokens", "cachedWriteTokens")
            self.spent.append(Spend(used, total_at(tokens, "cachedInputTokens"), total_at(tokens, "outputTokens")))

    def _count_cost(self, result: Any) -> None:
        """After a kill its running total goes back to what it last saved, or to nothing."""
        if not (total := dollars_at(result, "total_cost_usd")):
            return
        by_model = result["modelUsage"].values() if isinstance(result.get("modelUsage"), dict) else []
        tokens = sum(
            total_at(each, "inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
            for each in by_model
        )
        kinds = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        at_start = tokens - total_at(result.get("usage"), *kinds)
        earlier = [each for each in self.readings or [] if each[0] <= at_start and Decimal(each[1]) <= total]
        if self.readings is not None or at_start <= 0:
            self.spent.append(Spend(cost=total - Decimal(earlier[-1][1] if earlier else 0)))
        self.readings = [*earlier, [tokens, str(total)]][-READINGS_KEPT:]
