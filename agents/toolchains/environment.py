"""The variables that make a command use its worktree's own programs, source and caches."""

import contextlib
import glob
import os
import sys
from pathlib import Path

from django.conf import settings

from agents.toolchains import node
from agents.toolchains.caches import Cache
from agents.toolchains.files import ProjectFiles
from agents.toolchains.programs import pinned_node
from tasks.lib.errors import Invalid

SHIMS, PYTHON_PATH = Path(__file__).with_name("shims"), Path(__file__).with_name("python_path")
PROGRAM_FOLDERS = (".venv/bin", "node_modules/.bin")
# Each would have all worktrees share one folder of installed or built files.
WITHHELD = ("UV_PROJECT_ENVIRONMENT", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")
FIXED = {
    "POETRY_VIRTUALENVS_CREATE": "true",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "SKIP_INSTALL_SIMPLE_GIT_HOOKS": "1",  # It would write to the user's own hooks.
}
# lefthook would write to the user's own hooks too. pnpm would ask before it replaces node_modules.
FOR_SETUP, FOR_PNPM_SETUP = {"LEFTHOOK": "0"}, {"npm_config_confirm_modules_purge": "false"}
# An agent starts itself and its MCP servers with npx and uvx, which would download them anew for each task.
RUNNERS_CACHES = ("npm_config_cache", "UV_CACHE_DIR")


def with_own_programs(env: dict[str, str], folder: str, *more: str) -> dict[str, str]:
    """Put a checkout's `.venv` and `node_modules/.bin` first on the PATH, after only the `agentic` command."""
    path, own = env.get("PATH", os.defpath).split(os.pathsep), list(more)
    for name in PROGRAM_FOLDERS:
        below = glob.glob(f"{glob.escape(folder)}/*/{name}")
        own += [f"{folder}/{name}", *(below if len(below) == 1 else [])]  # Those of a sub-folder, unless in doubt.
    first = path[:1] if path[0] == str(settings.DATA_DIR / "bin") else []
    folders = dict.fromkeys([*first, *own, *pinned_node(folder), *path])
    return env | {"PATH": os.pathsep.join(each for each in folders if os.pathsep not in each)}


def in_worktree(env: dict[str, str], is_setup: bool = False, keeps_runners_caches: bool = False) -> dict[str, str]:
    """Complete the environment of a command in the worktree that `AGENTIC_WORKTREE` names."""
    folder, checkout = env["AGENTIC_WORKTREE"], env["AGENTIC_REPOSITORY"]
    (cache := Cache.of(checkout, folder)).open(folder)
    caches = cache.variables()
    if not (uses_pnpm := _may_use_pnpm(folder)):
        del caches["npm_config_store_dir"]  # npm warns of each of pnpm's variables.
    if Path(folder, ".yarnrc.yml").exists():  # There it would replace a cache that the project commits.
        del caches["YARN_CACHE_FOLDER"]
    if keeps_runners_caches:
        caches = {name: path for name, path in caches.items() if name not in RUNNERS_CACHES}
        if sys.platform == "linux":  # With a hard link, an edit would reach the user's cache.
            caches["UV_LINK_MODE"] = "copy"
    replaced = {name.lower() for name in (*caches, *WITHHELD)}
    env = {name: value for name, value in env.items() if name.lower() not in replaced} | caches | FIXED
    env |= {
        "PATH": _without_checkout(env.get("PATH", os.defpath), checkout),
        "AGENTIC_CACHE": str(cache.packages),
        "AGENTIC_HOOKS_NOTE": str(cache.hooks_note),
        "AGENTIC_REAL_WORKTREE": os.path.realpath(folder),
        "MISE_TRUSTED_CONFIG_PATHS": os.pathsep.join(filter(None, [env.get("MISE_TRUSTED_CONFIG_PATHS"), folder])),
    }
    if is_setup:
        env |= FOR_SETUP | (FOR_PNPM_SETUP if uses_pnpm else {})
    else:
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(PYTHON_PATH), env.get("PYTHONPATH")]))
    return with_own_programs(env, folder, str(SHIMS))


def _without_checkout(path: str, checkout: str) -> str:
    """Take the checkout's folders, as direnv adds them, off the PATH. A home folder under git keeps its own."""
    if Path.home().is_relative_to(checkout) or settings.DATA_DIR.is_relative_to(checkout):
        return path
    return os.pathsep.join(each for each in path.split(os.pathsep) if not Path(each).is_relative_to(checkout))


def _may_use_pnpm(folder: str) -> bool:
    """Return True unless the files rule pnpm out. Without a store, a sandboxed pnpm makes one in the worktree."""
    with contextlib.suppress(Invalid, OSError):
        files = ProjectFiles.in_folder(folder)
        has_manifest = node.MANIFEST in files or any(Path(folder).glob(f"*/{node.MANIFEST}"))
        if has_manifest and node.manager_of(files) != "pnpm":
            return any(any(Path(folder).glob(f"{depth}pnpm-lock.yaml")) for depth in ("*/", "*/*/"))
    return True
