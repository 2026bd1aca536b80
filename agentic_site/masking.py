"""Keeps secrets out of exports and logs. It loads no Django, as the supervisor logs too."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import unquote

from agentic_site import home

MASK = "[secret]"
SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD|COOKIE|CREDENTIAL", re.IGNORECASE)
# A shorter one, such as “postgres”, is also an ordinary word.
SHORTEST_SECRET = 12
LOGIN_IN_URL = re.compile(r"(?<=://)([^/\s]+)@")
# In a value that is one URL, the password may hold anything.
PASSWORD_OF_URL = re.compile(r"[\w+.-]+://[^/:]*:(.+)@")
PASSWORD_AS_FIELD = re.compile(r"(?i)password=([^&\s]+)")
# Secrets that no variable holds, or that are too short to look for by themselves. The group is what stays.
SHAPES = [
    re.compile(shape)
    for shape in (
        r"(://[^/:\s]*:)[^/\s]+(?=@)",
        r"(?i)((?:password|secret|token|api_?key)=)[^&\s'\"]+",
        r"(?i)(\bBearer +)[\w.:~+/=-]{12,}",
        r"(\b\d{13}\.)[0-9a-f]{32}",  # A login link's code.
        r"(\brun-\d+-\d+(?::|%3A))[\w-]+",
        r"(\b(?:gh[pousr]_|github_pat_|xox[a-z]-|sk-))[\w%-]{16,}",
    )
]


def secrets_in(variables: Iterable[tuple[str, str]]) -> set[str]:
    """By their names, and the passwords in URLs. A path only says where a secret is."""
    found = set()
    for name, value in variables:
        if SECRET_NAME.search(name) and not value.strip().startswith(("/", "~")):
            found.add(value.strip())
        found |= passwords_in(value)
    return found


def passwords_in(text: str) -> set[str]:
    written = {login.partition(":")[2] for login in LOGIN_IN_URL.findall(text)} | set(PASSWORD_AS_FIELD.findall(text))
    if whole := PASSWORD_OF_URL.match(text.strip()):
        written.add(whole[1])
    return written | set(map(unquote, written))


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = (each for each in secrets if len(each) >= SHORTEST_SECRET)
        self._secrets = sorted(long_enough, key=lambda each: (-len(each), each))

    def text(self, text: str) -> str:
        for secret in self._secrets if len(text) >= SHORTEST_SECRET else ():
            text = text.replace(secret, MASK)
        return text

    def content(self, content: bytes) -> bytes:
        for secret in self._secrets:
            content = content.replace(secret.encode(errors="surrogateescape"), MASK.encode())
        return content


class LogMask:
    """It reads no database, which may be what has failed."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._files = [str(folder / name) for name in (home.TOKEN_FILE, "secret-key")]
        self._secrets = secrets_in(environment.items())

    def __call__(self, text: str) -> str:
        self._secrets = self._secrets | set(map(home.read_secret, self._files))  # The token may have been rotated.
        text = Mask(self._secrets).text(text)
        for secret in self._secrets:
            text = text.replace(f":{secret}@", f":{MASK}@") if secret else text
        for shape in SHAPES:
            text = shape.sub(rf"\1{MASK}", text)
        return text


class MaskedStream:
    def __init__(self, stream: TextIO, mask: LogMask) -> None:
        self._stream, self._mask = stream, mask

    def write(self, text: str) -> int:
        self._stream.write(self._mask(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def mask_stderr(folder: Path, environment: Mapping[str, str]) -> LogMask:
    """A logging filter would miss uncaught exceptions, warnings, and libraries with handlers of their own."""
    mask = LogMask(folder, environment)
    if not isinstance(sys.stderr, MaskedStream):
        sys.stderr = MaskedStream(sys.stderr, mask)
    return mask
