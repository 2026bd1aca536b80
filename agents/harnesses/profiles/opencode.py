"""The profiles of opencode, in its two major versions."""

import json
import secrets

from django.utils.translation import gettext_lazy as _

from agents.acp.limits import limit_in
from agents.acp.payloads import dig, text_at
from agents.acp.spend import Spend, dollars_at, total_at
from agents.harnesses.profiles.base import ASSETS, Files, Launch, Profile, inline_config
from tasks.lib.json_types import JsonObject

# A subagent's questions never reach an ACP client, so `task` would hang the turn.
ASKING = {
    **dict.fromkeys(["edit", "bash", "webfetch", "websearch", "external_directory"], "ask"),
    **dict.fromkeys(["task", "execute", "question", "opencode_*"], "deny"),
}
# Not opencode's own `plan` agent, which runs commands unasked.
READING = {"*": "deny", "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}, "grep": "allow", "glob": "allow"}


class OpenCode(Profile):
    program = "opencode"
    packages = ("opencode-ai",)
    login = "opencode auth login"
    provider = "opencode"
    model_sources = ("~/.config/opencode/opencode.jsonc#model", "~/.config/opencode/opencode.json#model")
    files = Files(
        state=("$XDG_DATA_HOME/opencode/", "$XDG_STATE_HOME/opencode/"),
        login="$XDG_DATA_HOME/opencode/auth.json",
        config=("$XDG_CONFIG_HOME/opencode/*", "$HOME/.opencode", "$HOME/.claude/CLAUDE.md", "$HOME/.claude/skills"),
        programs=tuple(f"$XDG_DATA_HOME/opencode/{name}/" for name in ("bin", "snapshot", "worktree", "repos")),
        cache="$XDG_CACHE_HOME/opencode/",
        settings=("$XDG_CONFIG_HOME/opencode/*.json*",),
    )
    hosts = ("models.dev", "opencode.ai")
    asking_modes = frozenset({"agentic", "build", "plan"})
    asks_first = True
    first_starts_collide = True
    caveat = _("It reads inside its folder, and calls your MCP tools, without asking.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        config = inline_config(env, "OPENCODE_CONFIG_CONTENT")
        # Only an agent of our own outranks every "allow" in the user's and the repository's config.
        name = "agentic-summary" if read_only else "agentic"
        agent = {"mode": "primary", "permission": READING if read_only else ASKING}
        config |= {"default_agent": name, "agent": {**config.get("agent", {}), name: agent}}
        # Checkpoints do that job, and its own copy of a large worktree holds up a first prompt for seconds.
        config.setdefault("snapshot", False)
        if read_only:  # On a mere read these start programs that they find in the folder.
            config |= {"lsp": False, "formatter": False}
        config["plugin"] = [*config.get("plugin", []), (ASSETS / "opencode-plugin.js").as_uri()]
        # `opencode acp` also serves HTTP on loopback, open to every local user unless it has a password.
        secret = secrets.token_urlsafe(24)
        return Launch(
            env={"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_SERVER_PASSWORD": secret}, mode=name
        )

    def requested_call(self, call: JsonObject) -> JsonObject:
        """Give a kind to its question about another folder. An edit there is then asked about on its own."""
        if (
            call.get("kind") == "other"
            and dig(call, "rawInput", "directories")
            and text_at(call, "rawInput", "command")
        ):
            return call | {"kind": "execute"}
        return (
            call | {"kind": "read"} if call.get("kind") == "other" and text_at(call, "rawInput", "parentDir") else call
        )

    def overhear(self, method: str, params: object) -> None:
        if method == "_agentic/retry":
            self.limit = limit_in(text_at(params, "message"), total_at(params, "next") / 1000)
        elif method == "_agentic/step":
            used = total_at(params, "tokens.input", "tokens.cache.read", "tokens.cache.write")
            output = total_at(params, "tokens.output", "tokens.reasoning")
            self.spent.append(Spend(used, total_at(params, "tokens.cache.read"), output, dollars_at(params, "cost")))

    def count_update(self, update: JsonObject) -> None:
        """Count nothing, since `overhear` has counted each step."""

    def count_answer(self, answer: object) -> None:
        """Count nothing, since the answer holds only the turn's last model call."""


class OpenCode2(OpenCode):
    program = "opencode2"
    packages = ("@opencode/cli",)
    login = "opencode2 auth login"
    provider, logs_of = "opencode2", "opencode"
    asking_modes = frozenset({"agentic"})
    caveat = _("It reads inside its folder without asking.")

    def count_update(self, update: JsonObject) -> None:
        Profile.count_update(self, update)  # It does not load our plugin.
