"""The profile of Gemini CLI."""

import os
import re
from pathlib import Path
from uuid import uuid4

from django.utils.translation import gettext_lazy as _

from agents.acp.limits import limit_in
from agents.acp.payloads import dicts_at, dig, text_at
from agents.acp.tool_calls import MAX_PLAN
from agents.harnesses.profiles.base import ASSETS, Files, Launch, Profile
from agents.harnesses.settings_files import locate, read_settings
from tasks.lib.json_types import JsonObject

CONFIG = (
    *("settings.json", "trustedFolders.json", "google_accounts.json", "*credentials.json", "installation_id", ".env"),
    *("*.md", "agents", "commands", "extensions", "hooks", "policies", "skills"),
)
TRUST = "GEMINI_CLI_TRUST_WORKSPACE"
PLAN_TITLE = "Requesting plan approval for: "
ALIASES = {
    "auto": "gemini-2.5-flash",
    "flash": "gemini-2.5-flash",
    "flash-lite": "gemini-2.5-flash-lite",
    "pro": "gemini-2.5-pro",
}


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
    asks_first = True
    replays_late = True
    forgets_cancelled_turns = True
    input_includes_cached = counts_only_tokens = True
    caveat = _("Without asking it reads inside its folder and runs commands that it knows are safe, such as ls.")

    def launch(self, read_only: bool, env: dict[str, str], cwd: str) -> Launch:
        # Only an admin policy outranks `tools.allowed` in the user's and the repository's settings.
        policy = ASSETS / ("gemini-read.toml" if read_only else "gemini-ask.toml")
        extensions = ["-e", "none"] if read_only else []
        args = ["--approval-mode", "default", "--admin-policy", str(policy), *extensions]
        plans = locate(f"{env.get('GEMINI_CLI_HOME', '~')}/.gemini/tmp", env), "*/*/plans/*.md"
        # Without trust it reads no GEMINI.md, starts no MCP server, and refuses the modes that ask less.
        return Launch(args, {} if read_only else self.trust_variables(env, cwd), mode="default", plans=plans)

    def trust_variables(self, env: dict[str, str], cwd: str) -> dict[str, str]:
        """Trust the folder, unless the user has told Gemini not to trust that or its checkout."""
        home = env.get("GEMINI_CLI_HOME", "~")
        rules = read_settings(
            locate(env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/.gemini/trustedFolders.json", env)
        )
        for folder in map(Path, filter(None, (cwd, env.get("AGENTIC_REPOSITORY")))):
            nearest = next(filter(None, (dig(rules, str(each)) for each in (folder, *folder.parents))), "")
            if nearest == "DO_NOT_TRUST":
                return {}
        return {TRUST: env.get(TRUST, "true")}

    def priced_as(self, model: str) -> str:
        """An alias names a model only when the turn ends. Until then it counts as the cheapest that it may mean."""
        return ALIASES.get("auto" if model.startswith("auto") else model, model)

    def requested_call(self, call: JsonObject) -> JsonObject:
        if call.get("kind") != "execute":
            plan = _plan_named_by(text_at(call, "title"))
            return call | {"kind": "switch_mode", "rawInput": {"plan": plan}} if plan else call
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
        # It names no messages. Each thought is a whole one, and after a broken stream a reply starts again.
        if update.get("sessionUpdate") == "agent_thought_chunk" or dig(update, "_meta", "reset"):
            update.setdefault("messageId", uuid4().hex)
        return is_retry or text.startswith("[MODE_UPDATE] ")


def _plan_named_by(title: str) -> str:
    """Read the plan that a request only names. The agent writes there, so a link must not lead to another file."""
    if not title.startswith(PLAN_TITLE):
        return ""
    path = Path(os.path.realpath(title.removeprefix(PLAN_TITLE)))
    if "/.gemini/tmp/" not in str(path) or not path.match("plans/*.md") or not os.path.isfile(path):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MAX_PLAN + 1)
