"""Which hosts and which secret variables an agent needs for its model. Only the user's own settings say so."""

import contextlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from string import Template

from agents.confinement.agent_files import config_files
from agents.harnesses.models import Harness
from agents.sandbox.machine import places_in


@dataclass(frozen=True)
class Provider:
    # What agents call it in their settings and logins.
    names: tuple[str, ...]
    # Its keys. A name that ends in `_` is a prefix.
    variables: tuple[str, ...]
    hosts: tuple[str, ...]
    # Its keys also open a whole cloud, so they are passed on only if it was chosen, by name or with this variable.
    switch: str = ""


PROVIDERS = (
    Provider(
        ("anthropic",),
        ("ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN"),
        ("api.anthropic.com", "console.anthropic.com", "platform.claude.com", "claude.ai", "mcp-proxy.anthropic.com"),
    ),
    Provider(
        ("openai", "openai-codex"), ("OPENAI_", "CODEX_API_KEY"), ("api.openai.com", "auth.openai.com", "chatgpt.com")
    ),
    Provider(
        ("google", "google-gemini-cli"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        (
            *("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"),
            *("oauth2.googleapis.com", "accounts.google.com"),
        ),
    ),
    Provider(("opencode",), ("OPENCODE_API_KEY",), ("opencode.ai",)),
    Provider(("openrouter",), ("OPENROUTER_API_KEY",), ("openrouter.ai",)),
    Provider(("groq",), ("GROQ_API_KEY",), ("api.groq.com",)),
    Provider(("mistral",), ("MISTRAL_API_KEY",), ("api.mistral.ai",)),
    Provider(("deepseek",), ("DEEPSEEK_API_KEY",), ("api.deepseek.com",)),
    Provider(("xai",), ("XAI_API_KEY",), ("api.x.ai",)),
    Provider(("cerebras",), ("CEREBRAS_API_KEY",), ("api.cerebras.ai",)),
    Provider(("moonshotai",), ("MOONSHOT_API_KEY",), ("api.moonshot.ai",)),
    Provider(("zai",), ("ZAI_API_KEY", "ZHIPU_API_KEY"), ("api.z.ai",)),
    Provider(("github-copilot",), ("COPILOT_GITHUB_TOKEN",), ("*.githubcopilot.com", "api.github.com")),
    Provider(("ollama",), (), ("localhost:11434",)),
    Provider(
        ("azure", "azure-openai-responses"),
        ("AZURE_API_KEY", "AZURE_OPENAI_"),
        ("$AZURE_RESOURCE_NAME.openai.azure.com",),
    ),
    Provider(
        ("amazon-bedrock",),
        ("AWS_",),
        tuple(f"{service}.$AWS_REGION.amazonaws.com" for service in ("bedrock", "bedrock-runtime")),
        "CLAUDE_CODE_USE_BEDROCK",
    ),
    Provider(
        ("google-vertex",),
        (),
        ("aiplatform.googleapis.com", "$CLOUD_ML_REGION-aiplatform.googleapis.com", "oauth2.googleapis.com"),
        "CLAUDE_CODE_USE_VERTEX",
    ),
)
SETTINGS_SUFFIXES = (".json", ".jsonc", ".toml", ".env", ".yaml", ".yml")
LARGEST_SETTINGS = 5_000_000
# A variable and a setting with a model's address.
URL_VARIABLE = re.compile(
    r"(ANTHROPIC|OPENAI|GOOGLE|GEMINI|CODE_ASSIST|AZURE_OPENAI|OLLAMA)\w*_(BASE_URL|ENDPOINT|HOST|API_BASE)"
)
URL_SETTING = re.compile(r"""(?i)base_?url["']?\s*[=:]\s*["']?(https?://[^\s"']+)""")
# A setting that names the variable with a model's key: NAME, $NAME, ${NAME} or {env:NAME}.
KEY_SETTING = re.compile(r"""\b(?:apiKey|api_key|env_key)["']?\s*[=:]\s*["'](?:\$\{?|\{env:)?(\w+)""")


class ModelAccess:
    def __init__(self, harness: Harness, env: dict[str, str]) -> None:
        self.harness, self.env = harness, env

    def needs(self, name: str) -> bool:
        """Return whether the agent gets this secret variable. What a person set for this harness is meant for it."""
        own = tuple(each for provider in self._providers(self._settings) for each in provider.variables)
        is_key = name in own or name.startswith(tuple(each for each in own if each.endswith("_")))
        return is_key or name in self.harness.env or name in KEY_SETTING.findall(self._settings)

    def hosts(self) -> list[str]:
        """Return the model's hosts as patterns and URLs. A sandbox may write the login, so that names no new host."""
        known = (each for provider in self._providers(self._settings + self._login) for each in provider.hosts)
        named = [value for name, value in self.env.items() if URL_VARIABLE.fullmatch(name)]
        named += [value for value in self.harness.env.values() if re.match("https?://", value)]
        regions = {"AWS_REGION": self.env.get("AWS_DEFAULT_REGION", "us-east-1")} | self.env
        filled = (Template(each).safe_substitute(regions) for each in known)
        return [*self.harness.profile.hosts, *filled, *named, *URL_SETTING.findall(self._settings)]

    def _providers(self, settings: str) -> list[Provider]:
        def is_named(provider: Provider) -> bool:
            return any(re.search(rf"""["']{name}["'/]""", settings) for name in provider.names)

        def has_key(provider: Provider) -> bool:
            return not provider.switch and any(name.startswith(provider.variables) for name in self.env)

        if own := self.harness.profile.model_providers:
            possible = [each for each in PROVIDERS if each.names[0] in own]
            return [each for each in possible if not each.switch or self._is_on(each.switch)]
        return [each for each in PROVIDERS if is_named(each) or has_key(each)]

    def _is_on(self, switch: str) -> bool:
        return self.env.get(switch, "0") not in ("", "0", "false") or f'"{switch}"' in self._settings

    @cached_property
    def _settings(self) -> str:
        files = [each for each in config_files(self.harness, self.env) if each.name.endswith(SETTINGS_SUFFIXES)]
        texts = [_text_of(each) for each in files if each != self._login_path]
        return "\n".join([*texts, *(value for name, value in self.env.items() if name.endswith("_CONFIG_CONTENT"))])

    @property
    def _login(self) -> str:
        return _text_of(self._login_path)

    @property
    def _login_path(self) -> Path:
        return Path(Template(self.harness.profile.files.login).substitute(places_in(self.env)))


def _text_of(path: Path) -> str:
    with contextlib.suppress(OSError):
        if path.is_file() and path.stat().st_size < LARGEST_SETTINGS:
            return path.read_text(errors="replace")
    return ""
