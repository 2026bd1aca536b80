"""The profile of Gemini CLI."""

import re

from django.utils.translation import gettext_lazy as _

from agents.acp.limits import limit_in
from agents.acp.payloads import dicts_at, text_at
from agents.harnesses.profiles.base import ASSETS, Files, Launch, Profile
from tasks.lib.json_types import JsonObject

CONFIG = (
    *("settings.json", "trustedFolders.json", "google_accounts.json", "*credentials.json", "installation_id", ".env"),
    *("*.md", "agents", "commands", "extensions", "hooks", "policies", "skills"),
)


class Gemini(Profile):
    program = "gemini"
    packages = ("@google/gemini-cli",)
    login = "gemini"
    provider = "gemini"
    model_sources = ("~/.gemini/settings.json#model.name",)
    files = Files(
        state=("$GEMINI_CLI_HOME/.gemini/tmp/",),
        login="$GEMINI_CLI_HOME/.gemini/oauth_creds.json",
        config=tuple(f"$GEMINI_CLI_HOME/.gemini/{name}" for name in CONFIG),
        programs=("$GEMINI_CLI_HOME/.gemini/tmp/bin/",),
        settings=("$GEMINI_CLI_HOME/.gemini/settings.json",),
        instructions="GEMINI.md",
    )
    model_providers = ("google",)
    hosts = ("aiplatform.googleapis.com", "www.googleapis.com")
    asking_modes = frozenset({"default", "plan"})
    replays_late = True
    forgets_cancelled_turns = True
    input_includes_cached = True
    caveat = _("Without asking it reads inside its folder and runs commands that it knows are safe, such as ls.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        # Only an admin policy outranks `tools.allowed` in the user's and the repository's settings.
        policy = ASSETS / ("gemini-read.toml" if read_only else "gemini-ask.toml")
        extensions = ["-e", "none"] if read_only else []
        return Launch(args=["--approval-mode", "default", "--admin-policy", str(policy), *extensions], mode="default")

    def requested_call(self, call: JsonObject) -> JsonObject:
        if call.get("kind") != "execute":
            return call
        # Only this text names the command's folder. The model words its end, so one in doubt counts as outside.
        text = "".join(text_at(each, "content", "text") for each in dicts_at(call, "content"))
        named = re.fullmatch(r"\[in ([^]]*)\][^]]*", text.removesuffix(" [background]"))
        folder = named[1] if named else "/" if text.startswith("[in ") else ""
        return {"rawInput": {"command": call.get("title"), **({"cwd": folder} if folder else {})}, **call}

    def intercept(self, update: JsonObject) -> bool:
        text = text_at(update, "content", "text")
        is_retry = update.get("sessionUpdate") == "agent_thought_chunk" and text.startswith("[Retry ")
        if is_retry:
            self.limit = limit_in(text)
        return is_retry or text.startswith("[MODE_UPDATE] ")
