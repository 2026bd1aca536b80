"""Set up real ACP agents in a scratch home, as their user would, to talk to the scripted LLM.

Nothing here makes an agent ask for permission: that is the product's job, and tests have to prove that it does it.
"""

import json
import os
from pathlib import Path

PROGRAMS = {
    "opencode": "opencode",
    "pi": "pi-acp",
    "claude": "claude-agent-acp",
    "codex": "codex-acp",
    "gemini": "gemini",
}
MODELS = ("m1", "m2")
DUMMY_KEY = "dummy"

# US dollars for a million tokens, given to the agents that take prices from their config (opencode and pi).
INPUT_PRICE, CACHED_PRICE, OUTPUT_PRICE = 3, 0.3, 15
CONTEXT_TOKENS = 100_000


def configure(name: str, home: Path, llm_url: str, logged_in: bool = True) -> dict[str, str]:
    """Write the agent's own config under `home`, and return the environment variables to run it with."""
    set_up = {"opencode": _opencode, "pi": _pi, "claude": _claude, "codex": _codex, "gemini": _gemini}[name]
    return {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_DATA_HOME": str(home / ".local/share"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "NO_BROWSER": "1",
        "npm_config_offline": "true",
    } | set_up(home, llm_url, logged_in)


def _opencode(home: Path, llm_url: str, logged_in: bool) -> dict[str, str]:
    model = {
        "tool_call": True,
        "limit": {"context": CONTEXT_TOKENS, "output": 8000},
        "cost": {"input": INPUT_PRICE, "cache_read": CACHED_PRICE, "output": OUTPUT_PRICE},
    }
    scripted = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{llm_url}/v1", "apiKey": DUMMY_KEY},
        "models": {"m1": model, "m2": model | {"reasoning": True}},
    }
    if logged_in:
        config = {"model": "scripted/m1", "enabled_providers": ["scripted"], "provider": {"scripted": scripted}}
    else:
        # A custom provider needs no key, so being logged out takes a built-in one.
        keyless = {"options": {"baseURL": f"{llm_url}/v1"}}
        config = {"enabled_providers": ["anthropic"], "provider": {"anthropic": keyless}}
    _write_json(home / ".config/opencode/opencode.json", config | {"share": "disabled", "autoupdate": False})
    features = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    return {f"OPENCODE_DISABLE_{feature}": "1" for feature in features}


def _pi(home: Path, llm_url: str, logged_in: bool) -> dict[str, str]:
    settings = {"defaultProvider": "scripted", "defaultModel": "m1", "quietStartup": True}
    _write_json(home / ".pi/agent/settings.json", settings)
    cost = {"input": INPUT_PRICE, "cacheRead": CACHED_PRICE, "cacheWrite": 0, "output": OUTPUT_PRICE}
    scripted = {
        "api": "openai-completions",
        "baseUrl": f"{llm_url}/v1",
        "apiKey": DUMMY_KEY,
        "models": [
            {"id": model, "contextWindow": CONTEXT_TOKENS, "cost": cost, "reasoning": model == "m2"} for model in MODELS
        ],
    }
    _write_json(home / ".pi/agent/models.json", {"providers": {"scripted": scripted} if logged_in else {}})
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def _claude(home: Path, llm_url: str, logged_in: bool) -> dict[str, str]:
    settings = {
        "model": "m1",
        "availableModels": MODELS,
        "skipWebFetchPreflight": True,  # The preflight asks Anthropic about each domain, even a loopback one.
    }
    _write_json(home / ".claude/settings.json", settings)
    # The adapter has Claude Code inside it, but brings no `claude` command.
    _write(command := home / "claude-bin/claude", '#!/bin/sh\nexec claude-agent-acp --cli "$@"\n')
    command.chmod(0o755)
    return {
        "PATH": f"{os.environ['PATH']}{os.pathsep}{command.parent}",
        "ANTHROPIC_BASE_URL": llm_url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "ENABLE_TOOL_SEARCH": "false",  # A script can only call tools that are offered up front.
    } | ({"ANTHROPIC_API_KEY": DUMMY_KEY} if logged_in else {})


def _codex(home: Path, llm_url: str, logged_in: bool) -> dict[str, str]:
    settings = {
        "model": "m1",
        "model_provider": "scripted",
        "model_providers.scripted.name": "Scripted",
        "model_providers.scripted.base_url": f"{llm_url}/v1",
        "model_providers.scripted.wire_api": "responses",
        "model_providers.scripted.requires_openai_auth": not logged_in,
        "analytics.enabled": False,
        "check_for_update_on_startup": False,
        "features.apps": False,
        "features.plugins": False,
    } | ({"model_providers.scripted.env_key": "SCRIPTED_KEY"} if logged_in else {})
    _write(home / ".codex/config.toml", "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    return {"SCRIPTED_KEY": DUMMY_KEY} if logged_in else {}


def _gemini(home: Path, llm_url: str, logged_in: bool) -> dict[str, str]:
    settings = {
        "model": {"name": "gemini-2.5-pro"},  # The default, "auto", first asks a model which model to use.
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "telemetry": {"enabled": False},
    }
    _write_json(home / ".gemini/settings.json", settings)
    return {"GOOGLE_GEMINI_BASE_URL": llm_url} | ({"GEMINI_API_KEY": DUMMY_KEY} if logged_in else {})


def _write_json(path: Path, content: object) -> None:
    _write(path, json.dumps(content, indent=2))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
