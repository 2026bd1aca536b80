"""Runs the repository's post-checkout hook in a new worktree, as `git worktree add` does."""

import os
import re
import time
from pathlib import Path
from uuid import uuid4

from django.dispatch import receiver
from django.utils.translation import gettext as _

from agents.confinement import policy, sandboxes
from agents.confinement.gates import allowances_of
from agents.confinement.launcher import Sandbox
from agents.confinement.mounts import Places
from agents.runs.known_secrets import mask_for
from agents.sandbox.allowances import OUTSIDE, Allowance
from agents.sandbox.choice import NONE, Choice
from agents.signals import worktree_filled
from agents.worktrees.commits import is_ancestor
from agents.worktrees.hooks import hooks_folder, may_run_the_work, only_moves_files
from agents.worktrees.models import Worktree
from tasks.lib import provenance
from tasks.lib.errors import Refused
from tasks.lib.git import TIME_LIMIT, git, git_environment

SAID_LENGTH = 200
LET_OUT = Allowance(OUTSIDE, "post-checkout")


@receiver(worktree_filled)
def run_post_checkout(worktree: Worktree, is_restored: bool, **kwargs: object) -> str:
    """Run the hook, and return a warning if it fails. It is sandboxed, unless it only copies files on the base."""
    repository = worktree.repository
    hook = os.path.join(hooks_folder(repository.path), "post-checkout")
    if not os.path.isfile(hook) or not os.access(hook, os.X_OK):
        return ""
    head = git(worktree.path, "rev-parse", "HEAD")
    # The base too may hold an agent's work, which landed with nobody looking.
    is_base = not is_restored and is_ancestor(repository.path, head, repository.default_branch)
    is_on_work = may_run_the_work(Path(hook)) and not (is_base and only_moves_files(Path(hook)))
    is_on_work &= LET_OUT not in allowances_of(repository.pk)
    choice = policy.for_work(worktree, worktree.task_id) if is_on_work else Choice(NONE)
    # Through a shell, since git also runs a script that has no `#!` line.
    command = ["sh", "-c", 'exec 2>&1; "$0" "$@"', hook, "0" * len(head), head, "1"]
    try:
        code, said = _run(command, worktree, is_on_work, choice)
    except Refused as cause:
        code, said = 1, str(cause)
    if code == 0:
        return ""
    if code is None:
        said = _("it did not finish in ten minutes")
    said = mask_for(worktree.path, [repository], {}).text(said)
    said = re.sub(rf"^{re.escape(hook)}: (line )?\d+: ", "", said)[-SAID_LENGTH:]  # The shell's prefix.
    warning = _(
        "The repository’s post-checkout hook failed in this worktree (%(cause)s); "
        "if the work needs what it does, do that in the setup command."
    )
    warning %= {"cause": said or _("exit code %(code)s, with no message") % {"code": code}}
    advice = _("It ran in the sandbox; the allowance “%(line)s” under Worktree setup lets it out.") % {"line": LET_OUT}
    return warning if choice.kind == NONE else f"{warning} {advice}"


def _run(command: list[str], worktree: Worktree, is_on_work: bool, choice: Choice) -> tuple[int | None, str]:
    """Run the hook, and return its exit code and its last line."""
    store, env = worktree.repository.path, git_environment()
    if is_on_work and choice.kind == NONE and policy.needs_consent(worktree.task_id, worktree.repository_id):
        raise Refused(_("it was not run, as there is no sandbox for an agent’s files"))
    sandboxes.show_hooks(places := Places({worktree.path: worktree.branch}, checkouts=[store]), store)
    if is_on_work:
        env = {name: value for name, value in env.items() if not name.startswith("AGENTIC_")}
        env["AGENTIC_ACTOR"] = provenance.Actor.AGENT
    started = Sandbox(choice, places).start(command, worktree.path, env, f"post-checkout-{uuid4().hex}")
    output, deadline = b"", time.monotonic() + TIME_LIMIT
    try:
        started.close_input()
        for piece in started.output():
            output = (output + piece)[-4096:]
            if time.monotonic() > deadline:
                break
        last = output.decode(errors="replace").strip().rpartition("\n")[2]
        return started.exit_code, "".join(filter(str.isprintable, last))
    finally:
        started.end()
