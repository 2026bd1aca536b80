"""A worktree's dev server. The command is its repository's, and is run only once a person has stored it."""

from django.db import transaction
from django.utils.translation import gettext as _

from agents.job_queue.services import stop_job
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.toolchains.dev_servers import dev_servers
from agents.toolchains.files import ProjectFiles
from agents.worktrees.models import Recipe, Worktree
from agents.worktrees.recipes import save_recipe
from agents.worktrees.services import require_usable
from tasks.lib.errors import Refused


def suggestions_for(folder: str) -> list[str]:
    """Return the commands that may serve a folder, the likeliest first."""
    return list(dict.fromkeys(each.text for each in dev_servers(ProjectFiles.in_folder(folder))))


def start_dev_server(worktree: Worktree, command: str = "") -> Process:
    """Start the worktree's dev server, or return the one that runs. `command` becomes its repository's."""
    require_usable(worktree)
    suggested = "" if command.strip() else next(iter(suggestions_for(worktree.path)), "npm run dev")
    with transaction.atomic():
        if command.strip():
            save_recipe(worktree.repository, dev_server=command)
        if running := worktree.processes.active().filter(kind=Process.Kind.DEV).first():
            return running
        if not (stored := Recipe.of(worktree.repository).dev_server):
            facts = {"name": worktree.repository, "command": suggested}
            raise Refused(_("%(name)s has no dev server command; give one, such as: %(command)s") % facts)
        env = {"PORT": str(worktree.port), "BROWSER": "none", "PYTHONUNBUFFERED": "1"}
        return start_process(Process.Kind.DEV, stored, worktree, env=env, time_limit=0)


def stop_dev_server(worktree: Worktree) -> Process:
    if running := worktree.processes.active().filter(kind=Process.Kind.DEV).first():
        return stop_job(running)
    raise Refused(_("No dev server is running in %(name)s.") % {"name": worktree})
