"""An agent's own files. What it would run or obey when you next start it is read-only, or a copy."""

import os
import shutil
import tempfile
from pathlib import Path
from string import Template

from django.conf import settings

from agents.harnesses.models import Harness
from agents.sandbox.choice import paths_in
from agents.sandbox.machine import places_in
from agents.sandbox.view import Mode, View, real


def config_files(harness: Harness, env: dict[str, str]) -> list[Path]:
    """Return the user's settings files for the agent, which no sandbox can change."""
    files = harness.profile.files
    return matching((*files.config, *files.copied), places_in(env))


def show_state(view: View, harness: Harness, env: dict[str, str], scratch: Path) -> None:
    """Mount the agent's sessions, login and settings. Copies go to `scratch`, which ends with the sandbox."""
    places, files = places_in(env), harness.profile.files
    home = places["HOME"]

    def path_of(text: str) -> Path:
        return Path(Template(text).substitute(places))

    def made(text: str) -> Path:
        if text.endswith("/"):
            path_of(text).mkdir(mode=0o700, parents=True, exist_ok=True)
        return path_of(text)

    for text in files.state:
        view.show(made(text), Mode.WRITE)
    for text in paths_in(harness.state_paths):
        view.show(text.replace("~", home, 1) if text.startswith("~") else text, Mode.WRITE)
    if files.login:
        _show_login(view, path_of(files.login))
    for text in files.programs:
        view.hide(made(text))
    if files.cache:
        (cache := settings.DATA_DIR / "sandboxes" / "caches" / harness.profile.program).mkdir(
            parents=True, exist_ok=True
        )
        view.hide(made(files.cache))
        view.put(real(path_of(files.cache)), Mode.WRITE, cache)
    for path in matching(files.config, places):
        view.show(path)
    for path in filter(os.path.isfile, map(path_of, files.copied)):
        copy = shutil.copy(path, tempfile.mkdtemp(dir=scratch))
        view.put(real(path.parent) / path.name, Mode.WRITE, Path(copy))


def matching(patterns: tuple[str, ...], places: dict[str, str]) -> list[Path]:
    filled = (Path(Template(each).substitute(places)) for each in patterns)
    return [path for pattern in filled for path in pattern.parent.glob(pattern.name) if path.suffix != ".lock"]


def _show_login(view: View, path: Path) -> None:
    if not os.path.lexists(path) and view.mode_at(real(path)) == Mode.WRITE:
        path.touch(mode=0o600)
        path.write_text("{}")
    if not path.is_file() or not view.show(path):
        return
    view.put(real(path), Mode.WRITE if b'"refresh' in path.read_bytes() else Mode.READ)
