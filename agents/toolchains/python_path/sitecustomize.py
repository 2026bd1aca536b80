"""Makes a project's Python import this worktree, where an editable install points to another checkout of it.

Python runs this at its start, as the folder is on PYTHONPATH. It must work in any Python from 3.6 on.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

WORKTREE = os.environ.get("AGENTIC_REAL_WORKTREE", "")


def git_folder(top: str) -> str:
    """Return the git folder that all checkouts of a repository share, if `top` is one of them."""
    folder = os.path.join(top, ".git")
    try:
        if os.path.isfile(folder):
            with open(folder, "rb") as link:
                folder = os.path.join(top, os.fsdecode(link.read()).partition("gitdir: ")[2].strip())
            with open(os.path.join(folder, "commondir"), "rb") as link:
                folder = os.path.join(folder, os.fsdecode(link.read()).strip())
    except OSError:
        pass
    return os.path.realpath(folder) if os.path.isdir(folder) else ""


def in_this_worktree(path: str) -> str:
    """Return the same file of this worktree for a path in another checkout, and any other path as it is."""
    top = real = os.path.realpath(path)
    if not os.path.isabs(path) or {"site-packages", "dist-packages"} & set(real.split(os.sep)):
        return path
    while top not in (WORKTREE, os.sep, PYTHON_HOME):
        if git_folder(top) == OWN_GIT_FOLDER:
            return WORKTREE + real[len(top) :]
        top = os.path.dirname(top)
    return path


class EditableRedirect:
    """Asks the import hooks of editable installs, and loads what they find from this worktree."""

    def __init__(self, hooks: list) -> None:
        self.hooks = hooks

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        for hook in self.hooks:
            spec = hook.find_spec(name, path, target)
            if spec and spec.origin and in_this_worktree(spec.origin) != spec.origin:
                from importlib.util import spec_from_file_location  # noqa: PLC0415 - slows every Python's start

                if not os.path.exists(in_this_worktree(spec.origin)):
                    raise ModuleNotFoundError(f"No module named {name!r} in this worktree", name=name)
                return spec_from_file_location(name, in_this_worktree(spec.origin))
        return None


class InstalledCopyRedirect:
    """Loads this worktree's packages from it, where a Python outside it has a copy of them installed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        own = None if path else PathFinder.find_spec(name, [os.path.join(WORKTREE, "src"), WORKTREE])
        is_own = own and own.origin and own.submodule_search_locations
        usual = PathFinder.find_spec(name) if is_own else None
        origin = (usual and usual.origin) or ""
        return own if "-packages" + os.sep in origin and not origin.startswith(WORKTREE + os.sep) else None


def run_the_usual_one() -> None:
    """Run the sitecustomize that this one hides, as Debian's or Homebrew's."""
    others = [each for each in sys.path if each != os.path.dirname(__file__)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        from importlib.util import module_from_spec  # noqa: PLC0415 - slows every Python's start

        spec.loader.exec_module(module_from_spec(spec))


PYTHON_HOME = os.path.realpath(sys.base_prefix)
OWN_GIT_FOLDER = WORKTREE and git_folder(WORKTREE)
if __name__ == "sitecustomize":
    if OWN_GIT_FOLDER:
        sys.path[:] = map(in_this_worktree, sys.path)
        editable = [each for each in sys.meta_path if "editable" in getattr(each, "__module__", "")]
        if editable:
            sys.meta_path.insert(0, EditableRedirect(editable))
        if os.environ.get("AGENTIC_IS_CHECK"):
            sys.meta_path.insert(sys.meta_path.index(PathFinder), InstalledCopyRedirect())
    run_the_usual_one()
