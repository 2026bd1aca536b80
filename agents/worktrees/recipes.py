"""Making a worktree ready to work in: the ignored files that it needs, a port, and its setup command."""

import os
import re
import shutil
import socket
import tempfile
from itertools import chain
from pathlib import Path

from django.db import transaction
from django.utils.translation import gettext as _

from agents.job_queue import dispatcher
from agents.job_queue.lookups import all_runs
from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.worktrees.layout import files_of, user_checkout
from agents.worktrees.models import Recipe, Worktree
from agents.worktrees.setup_state import is_outdated
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, validate
from tasks.lib.git import ask_git, git
from tasks.models import Repository
from tasks.services.timeline import record

INCLUDE_FILE = ".worktreeinclude"
# Below the ports that systems hand out by themselves.
PORTS = range(21000, 30000, 10)


@transaction.atomic
def save_recipe(repository: Repository, **fields: str) -> Recipe:
    provenance.require_person(_("Only a person can change how worktrees are set up."))
    recipe = Recipe.of(repository)
    for name, text in fields.items():
        setattr(recipe, name, text.replace("\r\n", "\n").strip())
    validate(recipe)
    recipe.save()
    record("recipe_saved", _("Changed how worktrees of %(name)s are set up") % {"name": repository}, id=repository.pk)
    return recipe


@transaction.atomic
def note_sandbox_proof(repository: Repository, is_proved: bool) -> None:
    """Store whether preparing has shown that the repository's work goes well in the default sandbox."""
    if is_proved != Recipe.of(repository).is_sandbox_proved:
        Recipe.objects.update_or_create(repository=repository, defaults={"is_sandbox_proved": is_proved})


def copy_ignored_files(worktree: Worktree, recipe: Recipe | None = None) -> list[str]:
    """Copy the recipe's files from the user's checkout. Return those left out because git would commit them."""
    if not (checkout := user_checkout(worktree.repository.path)):  # A bare repository with no worktree of the user's.
        return []
    source, root = Path(files_of(checkout)), Path(worktree.path).resolve()
    matching = _matching(recipe or Recipe.of(worktree.repository), Path(checkout))
    if not matching:
        return []
    # A name that ends in a slash is another repository. A link in the branch must not lead the copy elsewhere.
    wanted = [name for name in matching if not name.endswith("/") and not os.path.lexists(root / name)]
    wanted = [name for name in wanted if (root / name).resolve() == root / name]
    ignored = set(ask_git(root, "check-ignore", "-z", "--stdin", stdin="\0".join(wanted)).split("\0"))
    for name in ignored.intersection(wanted):
        try:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source / name, root / name, follow_symlinks=False)
        except OSError as error:
            raise Refused(
                _("%(path)s cannot be copied (%(cause)s); mend that, or take it out of the files to copy.")
                % {"path": source / name, "cause": error.strerror}
            ) from None
    return [name for name in wanted if name not in ignored]


def originals_to_copy(recipe: Recipe) -> list[str]:
    """Return the paths, in the user's checkout, of the files that each worktree gets a copy of."""
    checkout = user_checkout(recipe.repository.path)
    return [os.path.join(files_of(checkout), name) for name in _matching(recipe, Path(checkout))] if checkout else []


def copied_files(worktree: Worktree) -> list[str]:
    """Return the files to copy, as far as the worktree has them."""
    return _matching(Recipe.of(worktree.repository), Path(worktree.path))


def files_to_copy(recipe: Recipe) -> str:
    """Return the patterns of the recipe and of the checkout's `.worktreeinclude`."""
    checkout = user_checkout(recipe.repository.path)
    included = _include_file(Path(files_of(checkout), INCLUDE_FILE)) if checkout else ""
    return f"{included}\n{recipe.copy_files}"


def _matching(recipe: Recipe, folder: Path) -> list[str]:
    patterns = files_to_copy(recipe)
    if not patterns.strip():
        return []
    # Told the exact paths, git need not walk all of node_modules.
    exact = [line[1:] for line in patterns.split()] if re.fullmatch(r"(\s+/\.?\w[\w./-]*)+\s*", patterns) else []
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.write("\n".join(line.strip().removeprefix("./") for line in patterns.splitlines()))
        file.flush()
        listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={file.name}")
        return git(folder, *listing, "--", *exact).split("\0")[:-1]


def free_port(after: int = 0) -> int:
    """Return the first of ten ports for a new worktree. Call it in the transaction that stores the worktree."""
    taken = set(Worktree.objects.active().values_list("port", flat=True))
    last = after or Worktree.objects.order_by("-pk").values_list("port", flat=True).first() or 0
    for port in chain((port for port in PORTS if port > last), PORTS):
        if port not in taken and _is_free(port):
            return port
    raise Refused(_("No port from 21000 to 29999 is free; remove some worktrees."))


@transaction.atomic
def start_setup(worktree: Worktree, is_by_person: bool = False) -> Process | None:
    """Run the repository's setup command, unless it has none or it is running. Runs wait for it."""
    provenance.require_person(_("Only a person can start a command."))
    if Worktree.objects.get(pk=worktree.pk).removed_at:
        raise Refused(_("The worktree %(branch)s was removed; restore it first.") % {"branch": worktree})
    if under_way := worktree.processes.active().filter(kind=Process.Kind.SETUP).first():
        return under_way
    command = Recipe.of(worktree.repository).setup
    set_needs_setup(worktree, bool(command))
    return start_process(Process.Kind.SETUP, command, worktree, is_by_person=is_by_person) if command else None


def renew_setup(worktree: Worktree) -> Process | None:
    """Run the setup if it has not passed or a lockfile has changed, but never under a working agent."""
    is_busy = all_runs().running().writing().filter(session__worktree=worktree).exists
    if worktree.needs_setup or (is_outdated(worktree) and not is_busy()):
        return start_setup(worktree)
    return None


@transaction.atomic
def skip_setup(worktree: Worktree) -> None:
    """Let agents work although the setup has not passed, for example to mend it."""
    provenance.require_person(_("Only a person can skip the setup."))
    set_needs_setup(worktree, False)
    Worktree.objects.filter(pk=worktree.pk).update(setup_inputs=None)
    for process in worktree.processes.active().filter(kind=Process.Kind.SETUP):
        stop_job(process)
    record("setup_skipped", _("Skipped the setup of %(branch)s") % {"branch": worktree}, worktree.task_id)
    dispatcher.dispatch()


def set_needs_setup(worktree: Worktree, needs_setup: bool) -> None:
    worktree.needs_setup = needs_setup
    Worktree.objects.filter(pk=worktree.pk).update(needs_setup=needs_setup)


def _include_file(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except (OSError, UnicodeDecodeError) as error:
        raise Invalid(
            _("%(path)s cannot be read (%(cause)s); save it as UTF-8.") % {"path": path, "cause": error}
        ) from None


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True
