"""Takes out of the user's registry settings the logins that an install has no use for.

A login stays only if a setting names its registry as a source of packages. The others are for publishing.
"""

import contextlib
import netrc
import re
import shlex
import tomllib
from pathlib import Path

import tomlkit
import yaml

from agents.toolchains.files import table_at

# The project's own files that may name a registry. They are read from the user's checkout, which no agent writes.
PROJECT_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "pyproject.toml", "uv.toml", "requirements.txt")
# A setting that names a source, with the lines that continue it.
SOURCE = re.compile(
    r"""^[ \t"]*(?P<scope>@[\w.-]+:)?(?:registry|npmRegistryServer|url|index|-i|GOPROXY|(?:--)?(?:extra-)?index-url"""
    r"""|(?:--)?find-links|\w+_(?:INDEX|INDEX_URL|REGISTRY))["\s]*[=: ](?P<value>.*(?:\n[ \t]+"?https?://.*)*)""",
    re.MULTILINE | re.IGNORECASE,
)
HOST = re.compile(r"(?:https?:)?//(?:[^/\s@]*@)?([\w.-]+)")
# Anyone may install from these, so a login there is for publishing, unless a private scope is bound to one.
PUBLIC = re.compile(r"(^|\.)(npmjs|yarnpkg|pypi|crates|github)\.\w+$")
# The places in Cargo's and Poetry's files that hold tokens for publishing.
PUBLISHING = (("registry", "token"), ("pypi-token",), ("http-basic", "pypi"), ("http-basic", "testpypi"))


def project_settings(checkout: str) -> list[str]:
    texts = []
    for name in PROJECT_SETTINGS if checkout else ():
        with contextlib.suppress(OSError):
            texts.append(Path(checkout, name).read_text(errors="replace"))
    return texts


def without_unused_logins(files: dict[Path, str], env: dict[str, str]) -> dict[Path, str]:
    variables = (f"{name}={value}" for name, value in env.items())
    texts = [*files.values(), *variables, *project_settings(env.get("AGENTIC_REPOSITORY", ""))]
    sources = [match for text in texts for match in SOURCE.finditer(text)]
    hosts = {host for each in sources for host in HOST.findall(each["value"]) if each["scope"] or _is_private(host)}
    return {path: _filtered(path, text, hosts) for path, text in files.items()}


def _filtered(path: Path, text: str, hosts: set[str]) -> str:
    """Return a settings file with only the logins for `hosts`. One that cannot be parsed is left empty."""
    with contextlib.suppress(ValueError, yaml.YAMLError, netrc.NetrcParseError, OSError):
        if path.name == ".netrc":
            return _netrc(path, hosts)
        if path.suffix == ".toml" or path.name == "config":
            return _toml(text)
        return _yarnrc(text, hosts) if path.suffix == ".yml" else _lines(text, hosts)
    return ""


def _lines(text: str, hosts: set[str]) -> str:
    default = re.search(r"^\s*registry\b.*", text, re.MULTILINE)

    def is_needed(line: str) -> bool:
        if (line := line.lstrip(' \t"')).startswith("//") and (login := HOST.match(line)):
            return login[1] in hosts
        if re.match(r"_(auth|password)", line):
            return bool(default and _is_private(default[0]))
        return not line.startswith(("#", ";"))

    return "".join(filter(is_needed, text.splitlines(keepends=True)))


def _yarnrc(text: str, hosts: set[str]) -> str:
    settings = table_at(yaml.safe_load(text))
    for name in () if _is_private(str(settings.get("npmRegistryServer", ""))) else ("npmAuthToken", "npmAuthIdent"):
        settings.pop(name, None)
    for url in [each for each in table_at(settings, "npmRegistries") if not hosts & {*HOST.findall(str(each))}]:
        del table_at(settings, "npmRegistries")[url]
    return yaml.safe_dump(settings)


def _toml(text: str) -> str:
    settings = tomllib.loads(text)
    for *tables, key in PUBLISHING:
        table_at(settings, *tables).pop(key, None)
    return tomlkit.dumps(settings)


def _netrc(path: Path, hosts: set[str]) -> str:
    logins = ((host, *login) for host, login in netrc.netrc(path).hosts.items() if host in hosts)
    return "".join(
        f"machine {host} login {_word(user)} password {_word(secret)}\n" for host, user, _account, secret in logins
    )


def _is_private(place: str) -> bool:
    """Return whether a host, or a text with a URL, names a private registry."""
    host = match[1] if (match := HOST.search(place)) else place
    return bool(host) and (not PUBLIC.search(host) or ".pkg." in host)


def _word(text: str) -> str:
    return text if shlex.quote(text) == text else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
