"""Takes out of the user's registry settings the logins that an install has no use for.

A login stays only if some setting names its registry as a source of packages. The others are for publishing.
"""

import contextlib
import netrc
import re
import shlex
import tomllib
from pathlib import Path

import tomlkit

# The project's own files that may name a registry. They are read from the user's checkout, which no agent writes.
PROJECT_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pyproject.toml", "uv.toml", "requirements.txt")
SOURCE = re.compile(r"(?i)(?:registry|index|\burl\b|goproxy|find.links)[^\n]*")
HOST = re.compile(r"https?://(?:[^/\s@]*@)?([\w.-]+)")
NPM_LOGIN = re.compile(r"\s*//([\w.-]+)")
LOGIN_FOR_THE_DEFAULT = re.compile(r"(_auth|_password|npmAuth)")
# The tables with tokens for publishing.
PUBLISHING = {"credentials.toml": "registry", "auth.toml": "pypi-token"}


def without_unused_logins(files: dict[Path, str], env: dict[str, str]) -> dict[Path, str]:
    texts = [*files.values(), *(f"{name}={value}" for name, value in env.items())]
    for name in PROJECT_SETTINGS if "AGENTIC_REPOSITORY" in env else ():
        with contextlib.suppress(OSError):
            texts.append(Path(env["AGENTIC_REPOSITORY"], name).read_text(errors="replace"))
    hosts = {host for text in texts for line in SOURCE.findall(text) for host in HOST.findall(line)}
    return {path: _filtered(path, text, hosts) for path, text in files.items()}


def _filtered(path: Path, text: str, hosts: set[str]) -> str:
    if path.name == ".netrc":
        return _netrc_for(path, hosts)
    if path.name in PUBLISHING:
        with contextlib.suppress(tomllib.TOMLDecodeError):
            return tomlkit.dumps(
                {key: each for key, each in tomllib.loads(text).items() if key != PUBLISHING[path.name]}
            )
        return ""
    has_own_default = bool(re.search(r"^(registry|npmRegistryServer)\b", text, re.MULTILINE))

    def is_needed(line: str) -> bool:
        if login := NPM_LOGIN.match(line):
            return login[1] in hosts
        return has_own_default or not LOGIN_FOR_THE_DEFAULT.match(line)

    return "".join(filter(is_needed, text.splitlines(keepends=True)))


def _netrc_for(path: Path, hosts: set[str]) -> str:
    with contextlib.suppress(netrc.NetrcParseError, OSError, UnicodeDecodeError):
        logins = {host: login for host, login in netrc.netrc(path).hosts.items() if host in hosts}
        return "".join(
            f"machine {host} login {_word(user)} password {_word(password)}\n"
            for host, (user, _account, password) in logins.items()
        )
    return ""


def _word(text: str) -> str:
    return text if shlex.quote(text) == text else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
