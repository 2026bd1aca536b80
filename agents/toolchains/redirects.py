"""Makes installed programs that lead to the user's checkout lead to the worktree, for a check with no sandbox."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from agents.options import WORKTREE_ROOT
from agents.toolchains.caches import Cache
from agents.toolchains.environment import PYTHON_PATH

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
EDITABLE_NOTES = ("*.pth", "*.egg-link", "*editable*.py")
DESCRIBE = """import json, os, site, sys, sysconfig
folders = [each for each in sys.path if each.endswith("-packages")]
scripts = [os.path.join(site.getuserbase(), "bin"), sysconfig.get_path("scripts")]
print(json.dumps([sys.executable, "%d.%d" % sys.version_info[:2], folders, scripts]))"""
ANSWER_SECONDS = 30


@dataclass
class Python:
    executable: str
    version: str
    packages: list[str]
    scripts: list[str]


def with_checkout_redirected(env: dict[str, str]) -> dict[str, str]:
    """Put programs on the PATH that lead to the worktree, whatever the command does to PYTHONPATH."""
    worktree, checkout = Path(env["AGENTIC_REAL_WORKTREE"]), Path(os.path.realpath(env["AGENTIC_REPOSITORY"]))
    if Path.home().is_relative_to(checkout):
        return env
    shutil.rmtree(
        folder := Cache.of(env["AGENTIC_REPOSITORY"], env["AGENTIC_WORKTREE"]).path / "redirect", ignore_errors=True
    )
    (programs := folder / "bin").mkdir(parents=True)
    path = env["PATH"].split(os.pathsep)
    usual = [each for each in path if not Path(os.path.realpath(each)).is_relative_to(worktree)]
    _relink_programs(usual, checkout, worktree, programs)
    if not (worktree / ".venv").exists() and any(
        any(worktree.glob(f"{depth}{name}")) for depth in ("", "*/") for name in MANIFESTS
    ):
        places = (str(checkout), env["AGENTIC_REPOSITORY"], os.path.realpath(WORKTREE_ROOT.get()))
        if (python := _describe(env | {"PATH": os.pathsep.join(usual)})) and _has_editable(python, places):
            _wrap(python, folder)
    own = max((number + 1 for number, each in enumerate(path) if each not in usual), default=0)
    return env | {"PATH": os.pathsep.join([*path[:own], str(programs), *path[own:]])}


def _relink_programs(path: list[str], checkout: Path, worktree: Path, programs: Path) -> None:
    """Point the links into the checkout, as `npm link` makes them, at the worktree."""
    for folder in path:
        with contextlib.suppress(OSError):
            for entry in [each for each in os.scandir(folder) if each.is_symlink()]:
                target = Path(os.path.realpath(entry))
                is_source = target.is_relative_to(checkout) and not target.parent.with_name("pyvenv.cfg").exists()
                if is_source and entry.name != "agentic" and not os.path.lexists(programs / entry.name):
                    (programs / entry.name).symlink_to(worktree / target.relative_to(checkout))


def _describe(env: dict[str, str]) -> Python | None:
    """Describe the Python that the check would get. A version manager picks it by the folder."""
    program = shutil.which("python", path=env["PATH"]) or shutil.which("python3", path=env["PATH"]) or ""
    with contextlib.suppress(OSError, ValueError, subprocess.TimeoutExpired):
        plain = {name: value for name, value in env.items() if name != "PYTHONPATH"}
        command, folder = [program, "-c", f"import sys; del sys.path[0]\n{DESCRIBE}"], env["AGENTIC_REPOSITORY"]
        answer = subprocess.run(command, env=plain, cwd=folder, capture_output=True, timeout=ANSWER_SECONDS)
        return Python(*json.loads(answer.stdout))
    return None


def _has_editable(python: Python, places: tuple[str, ...]) -> bool:
    notes = (file for folder in python.packages for pattern in EDITABLE_NOTES for file in Path(folder).glob(pattern))
    return any(place in file.read_text(errors="replace") for file in notes for place in places)


def _wrap(python: Python, folder: Path) -> None:
    """Make a virtualenv with that Python's packages and commands, which always loads our `sitecustomize`."""
    (folder / "pyvenv.cfg").write_text(f"home = {os.path.dirname(executable := os.path.realpath(python.executable))}\n")
    (packages := folder / "lib" / f"python{python.version}" / "site-packages").mkdir(parents=True)
    added = f"list(map(site.addsitedir, {python.packages!a})); sys.path.insert(0, {str(PYTHON_PATH)!a})"
    (packages / "agentic.pth").write_text(f"import site, sys; {added}\n")
    for name in ("python", "python3", f"python{python.version}"):
        (folder / "bin" / name).unlink(missing_ok=True)
        (folder / "bin" / name).symlink_to(executable)
    named = os.fsencode(os.path.join(os.path.dirname(python.executable), "python"))
    for script in (each for scripts in python.scripts for each in Path(scripts).glob("*")):
        with contextlib.suppress(OSError), script.open("rb") as file:
            if (start := file.read(300)).startswith(b"#!") and named in start:
                with (wrapper := folder / "bin" / script.name).open("x") as text:
                    text.write(f'#!/bin/sh\nexec {shlex.join([str(folder / "bin/python"), str(script)])} "$@"\n')
                wrapper.chmod(0o755)
