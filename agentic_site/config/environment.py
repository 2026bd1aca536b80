"""Configuration from the process environment and the data folder's `.env`, and the folder's secrets."""

import contextlib
import io
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from agentic_site.config import home


class StartupError(SystemExit):
    """Stops the program with one sentence and no traceback."""


def open_data_dir() -> Path:
    folder = Path(home.data_dir())
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise StartupError(
            f"The data folder {folder} cannot be used ({error.strerror}); set AGENTIC_DATA_DIR to another."
        ) from None
    return folder


def read_environment(folder: Path) -> dict[str, str]:
    """Return `.env` overlaid by the environment. The file never enters `os.environ`, which agents inherit."""
    return {**read_env_file(folder), **os.environ}


def read_env_file(folder: Path) -> dict[str, str]:
    path = folder / ".env"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
    except (OSError, UnicodeDecodeError) as error:
        raise StartupError(f"{path} cannot be read ({error}); save it as UTF-8 text.") from None
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or (entry.key and entry.value is None):
            written = entry.original.string
            line = entry.original.line + written[: -len(written.lstrip())].count("\n")
            raise StartupError(f"Line {line} of {path} is not NAME=value; mend or remove it.")
    values = dotenv_values(stream=io.StringIO(text), interpolate=False)
    return {name: value or "" for name, value in values.items()}


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def stored_secret(path: Path) -> str:
    """Return the secret in `path`, making it on first use. Processes that race here all get the same one."""
    if not path.exists():
        with _draft(path, new_secret()) as draft, contextlib.suppress(FileExistsError):
            os.link(draft, path)
    if secret := path.read_text(encoding="utf-8-sig").strip():
        return secret
    raise StartupError(f"{path} is empty; delete it and a new secret is made.")


def replace_secret(path: Path, secret: str) -> None:
    """Replace the file atomically and durably, so that a power loss cannot bring the old secret back."""
    with _draft(path, secret) as draft:
        draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def configured_token(environment: dict[str, str]) -> str:
    # Inside a run AGENTIC_TOKEN is the run's own, which must not become the key to another server.
    return "" if environment.get("AGENTIC_RUN_ID") else environment.get("AGENTIC_TOKEN", "").strip()


def shared_secret(environment: dict[str, str]) -> str:
    return environment.get("AGENTIC_SHARED_SECRET", "").strip()


def is_away(environment: dict[str, str]) -> bool:
    """Tell whether this data folder belongs to a worker on another host than its home."""
    return bool(shared_secret(environment))


def owner_token(folder: Path, environment: dict[str, str]) -> str:
    return configured_token(environment) or stored_secret(folder / home.TOKEN_FILE)


@contextlib.contextmanager
def _draft(path: Path, secret: str) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with open(descriptor, "w") as draft:
            draft.write(f"{secret}\n")
            draft.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
