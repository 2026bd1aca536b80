"""Keeps secrets out of the server's own log. It loads no Django, as the supervisor logs too."""

import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TextIO

from agentic_site.config import home
from tasks.lib.masking import MASK, Mask
from tasks.lib.secrets import secrets_in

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


class LogMask:
    """Masks secrets in a text. It reads no database, since that may be what has failed."""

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

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


def mask_stderr(folder: Path, environment: Mapping[str, str]) -> LogMask:
    """Mask all of standard error. A logging filter would miss tracebacks, warnings and libraries' own handlers."""
    mask = LogMask(folder, environment)
    if not isinstance(sys.stderr, MaskedStream):
        sys.stderr = MaskedStream(sys.stderr, mask)
    return mask
