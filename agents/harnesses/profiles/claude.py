from django.utils.translation import gettext_lazy as _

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


class Claude(Profile):
    program = "claude-agent-acp"
    install = "npm install -g @agentclientprotocol/claude-agent-acp"
    login = "claude-agent-acp --cli auth login"
    caveat = _("It reads inside its folder without asking, and runs the hooks in your and the repository’s settings.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        return Launch(mode="default", session_meta={"claudeCode": {"options": READING if read_only else ASKING}})
