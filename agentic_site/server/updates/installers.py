"""Installing newer code through the installer that was used, and going back if that fails."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agentic_site.server.updates.installation import NAME, PIPX_RECORD, UV_RECORD, Installation
from agentic_site.server.updates.sources import News, NotUndone, Source, source_of
from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject

# Everything that an installer changes in a virtual environment.
PARTS = ("bin", "lib", "lib64", "pyvenv.cfg", PIPX_RECORD, UV_RECORD)
LINES_OF_A_CAUSE = 15


def commands_for(source: Source, news: News) -> list[list[str]]:
    """Return the commands that install the update. Refuse if this installation is not ours to change."""
    installation = source.installation
    if not installation.is_isolated:
        raise Refused(f"{installation.prefix} is shared with other programs; install Agentic with pipx or “uv tool”.")
    if not os.access(installation.site_packages, os.W_OK):
        raise Refused(f"You may not write to {installation.prefix}; update as its owner.")
    extras = f"[{','.join(installation.extras)}]" if installation.extras else ""
    # An older pip takes no URL without a host.
    url = (
        news.url
        if installation.installer.startswith("uv")
        else news.url.replace("git+file:///", "git+file://localhost/")
    )
    # pipx takes a local source only as a path.
    target = [f"{source.path}{extras}" if source.kind in ("checkout", "folder") else f"{NAME}{extras} @ {url}"]
    target = ["--editable"] * installation.is_editable + target
    if installation.installer == "pipx":
        return [[_program("pipx"), "install", "--force", *_pipx_options(installation.pipx_record), *target]]
    if installation.installer == "uv tool":
        reinstall = ["--reinstall-package", NAME, "--python", os.path.realpath(installation.python)]
        return [[_program("uv"), "tool", "install", *reinstall, *_uv_options(installation.uv_record), *target]]
    pins = _pins(source.path) if installation.is_editable else []
    if installation.installer == "uv":
        uv = [_program("uv"), "pip", "install", "--python", installation.python]
        return [[*uv, "--reinstall-package", NAME, *pins, *target]]
    if installation.installer != "pip":
        raise Refused(f"It was installed by {installation.installer or 'an unknown installer'}; update it with that.")
    pip = [installation.python, "-I", "-m", "pip", "install", "--disable-pip-version-check"]
    # From a URL, pip leaves alone what has the same version number.
    forced = [[*pip, "--force-reinstall", "--no-deps", *target]] if source.kind in ("git", "wheel") else []
    return [*forced, [*pip, *pins, *target]]


def install(source: Source, news: News, scratch: Path, try_out: Callable[[], None]) -> Installation:
    """Install the update and call `try_out`. If either fails, put the environment and the source back."""
    installation, commands = source.installation, commands_for(source, news)
    env, before = os.environ | _homes(installation), source.installed
    with _undone_on_error(installation.prefix, scratch), source.advanced(news):
        for command in commands:
            run_step(command, env)
        now = Installation.at(installation.prefix)
        if source.kind == "git" and source_of(now).installed == before:
            raise Refused(f"{installation.installer} kept the old code; a newer {installation.installer} may not.")
        try_out()
    return now


def run_step(command: list[str], env: dict[str, str], name: str = "") -> str:
    try:
        # Not in the user's folder, whose files could stand in for modules or settings.
        result = subprocess.run(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        raise Refused(f"{command[0]} cannot be run ({error.strerror}).") from None
    if result.returncode:
        cause = (result.stderr.strip() or result.stdout.strip()).splitlines()[-LINES_OF_A_CAUSE:]
        raise Refused("\n".join([f"{name or shlex.join(command)} failed:", *cause]))
    return result.stdout


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise Refused(f"It was installed with {name}, which is not on the PATH.")
    return os.path.abspath(found)


def _pins(checkout: Path) -> list[str]:
    """Return the options that pin versions as `make run` does. dev.txt has the extras' versions."""
    base, dev = checkout / "requirements/base.txt", checkout / "requirements/dev.txt"
    return ["--requirement", str(base), "--constraint", dev.as_uri()] if base.exists() and dev.exists() else []


def _pipx_options(record: JsonObject) -> list[str]:
    if record["package"] != NAME:
        raise Refused(f"pipx installed it as a part of {record['package']}; update that.")
    if record.get("pinned"):
        raise Refused("pipx has it pinned; run “pipx unpin” first.")
    kept = shlex.join(each for each in record["pip_args"] if each not in ("--editable", "--force-reinstall"))
    return [f"--{name}={value}" for name, value in (("suffix", record.get("suffix")), ("pip-args", kept)) if value]


def _uv_options(record: JsonObject) -> list[str]:
    """Return the options that uv installed the app with, since it forgets any that is not given again."""
    ours, *others = record["requirements"]
    if ours["name"] != NAME:
        raise Refused(f"uv installed it as a part of {ours['name']}; update that.")
    if any(each.keys() - {"name", "extras", "specifier"} for each in others):
        raise Refused("uv installed it --with a package from a path or URL; repeat your “uv tool install --reinstall”.")
    options = [
        f"--with={each['name']}[{','.join(each.get('extras', []))}]{each.get('specifier', '')}" for each in others
    ]
    settings = record.get("options", {})
    for index in settings.get("index", []):
        named = f"{index['name']}=" if index.get("name") else ""
        options.append(f"--{'default-index' if index.get('default') else 'index'}={named}{index['url']}")
    return options + [f"--index-url={url}" for url in [settings.get("index-url")] if url]


def _homes(installation: Installation) -> dict[str, str]:
    """Return the variables that point the installer at this installation, whatever the shell says."""
    if installation.installer == "pipx":
        return {"PIPX_HOME": str(installation.prefix.parents[1])}
    if installation.installer == "uv tool":
        programs = os.path.dirname(installation.uv_record["entrypoints"][0]["install-path"])
        return {"UV_TOOL_DIR": str(installation.prefix.parent), "UV_TOOL_BIN_DIR": programs}
    return {}


@contextmanager
def _undone_on_error(prefix: Path, scratch: Path) -> Iterator[None]:
    # Backups leave out a folder of this name.
    saved = Path(tempfile.mkdtemp(dir=scratch, prefix=".draft-before-update-"))
    try:
        for part in [prefix / name for name in PARTS if os.path.lexists(prefix / name)]:
            if _is_folder(part):
                shutil.copytree(part, saved / part.name, symlinks=True)
            else:
                shutil.copy2(part, saved, follow_symlinks=False)
    except BaseException:
        shutil.rmtree(saved)
        raise
    try:
        yield
    except BaseException as cause:
        try:
            prefix.mkdir(exist_ok=True)
            for part in list(saved.iterdir()):
                shutil.rmtree(changed) if _is_folder(changed := prefix / part.name) else changed.unlink(missing_ok=True)
                shutil.move(part, changed)
        except OSError as error:
            raise NotUndone(f"{cause}\nGoing back failed ({error}); move what is in {saved} to {prefix}.") from None
        saved.rmdir()
        raise
    shutil.rmtree(saved)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
