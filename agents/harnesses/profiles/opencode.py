import json
import secrets

from django.utils.translation import gettext_lazy as _

from agents.harnesses.profiles.base import ASSETS, Launch, Profile, inline_config

# A subagent's questions never reach an ACP client, so `task` would hang the turn.
ASKING = {
    **dict.fromkeys(["edit", "bash", "webfetch", "websearch", "external_directory"], "ask"),
    **dict.fromkeys(["task", "execute", "question", "opencode_*"], "deny"),
}
# Not opencode's own `plan` agent, which runs commands unasked.
READING = {"*": "deny", "read": {"*": "allow", "*.env": "deny", "*.env.*": "deny"}, "grep": "allow", "glob": "allow"}


class OpenCode(Profile):
    program = "opencode"
    install = "npm install -g opencode-ai"
    login = "opencode auth login"
    caveat = _("It reads inside its folder, and calls your MCP tools, without asking.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        config = inline_config(env, "OPENCODE_CONFIG_CONTENT")
        # Only an agent of our own outranks every "allow" in the user's and the repository's config.
        name = "agentic-summary" if read_only else "agentic"
        agent = {"mode": "primary", "permission": READING if read_only else ASKING}
        config |= {"default_agent": name, "agent": {**config.get("agent", {}), name: agent}}
        config["plugin"] = [*config.get("plugin", []), (ASSETS / "opencode-plugin.js").as_uri()]
        # `opencode acp` also serves HTTP on loopback, open to every local user unless it has a password.
        secret = secrets.token_urlsafe(24)
        return Launch(
            env={"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_SERVER_PASSWORD": secret}, mode=name
        )


class OpenCode2(OpenCode):
    program = "opencode2"
    install = "npm install -g @opencode/cli"
    login = "opencode2 auth login"
    caveat = _("It reads inside its folder without asking, and what your own config denies becomes a question.")
