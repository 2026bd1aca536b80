"""Finds a project's `.env` files, and reads their variables as people write them."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from dotenv.parser import parse_stream

from tasks.lib.git import ask_git

# .env, .env.local, .env-test, .envrc, production.env, and Cloudflare's .dev.vars
NAME = re.compile(r"(\.env(rc)?([._-].*)?|.*\.env(\..*)?|\.dev\.vars(\..*)?)(?<!\.example)(?<!\.sample)(?<!\.template)")
MOST_FILES, MOST_FOLDERS, MOST_BYTES = 100, 200, 256 * 1024
# A line as Docker, a shell or Node reads it. One that is commented out is printed like any other.
LINE = re.compile(r"^[ \t#]*(?:(?i:export|set)[ \t]+)?([\w.-]+)[ \t]*(?:=|: )(.*)", re.MULTILINE)
QUOTED = re.compile(r"""(["'`])(.*?)\1[ \t;]*(?:#.*)?""")
REFERENCE = re.compile(r"\$(\{[^}]*\}|[A-Z_]+|\(.*\))")


def env_files_in(folder: str, files_to_copy: str = "") -> list[str]:
    """Return the env files that git ignores. Of ignored folders, only those in `files_to_copy` are searched."""
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    names = []
    for name in ask_git(folder, *listing).split("\0") if os.path.isdir(folder) else []:
        if not name.endswith("/"):
            names.append(name)
        elif Path(name).name in files_to_copy:
            below = islice(os.walk(Path(folder, name)), MOST_FOLDERS)
            names += [os.path.relpath(Path(top, each), folder) for top, _folders, files in below for each in files]
    return [name for name in dict.fromkeys(names) if NAME.fullmatch(os.path.basename(name))][:MOST_FILES]


def read_env_file(path: Path) -> set[tuple[str, str]]:
    """Return a file's names with their values. Where programs read a line differently, each reading is there."""
    with contextlib.suppress(OSError):
        if path.is_file():  # Opening a pipe would wait for ever.
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return {each for each in _variables(file.read(MOST_BYTES)) if not REFERENCE.fullmatch(each[1])}
    return set()


def _variables(text: str) -> Iterator[tuple[str, str]]:
    for entry in parse_stream(io.StringIO(text)):
        if entry.key and entry.value:
            yield entry.key, entry.value
    for name, rest in LINE.findall(text):
        quoted = QUOTED.fullmatch(rest := rest.strip())
        value = quoted[2] if quoted else re.split(r"(?:^|\s)#", rest)[0].strip().lstrip("\"'`")
        if value and not value.startswith("-----BEGIN"):  # The parser has read all the lines of a key.
            yield name, value
