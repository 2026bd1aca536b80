"""Runs git with the repository's hooks. Hooks may run the work's code, so they get the sandbox, and no keys."""

import os
import re
import shlex
import shutil

from django.db import transaction
from django.utils.translation import gettext as _

from agents.confinement.consent import ask_for_consent
from agents.confinement.policy import must_ask
from agents.processes.models import Process
from agents.processes.services import start_process
from agents.worktrees.folders import checked_out_at
from agents.worktrees.hooks import has_hooks_in_config, hook_files, hooks_folder, may_run_the_work
from reviews.landing.models import LandingPart
from reviews.options import CHECK_TIMEOUT
from reviews.verification.models import Fault, Step
from reviews.verification.steps import Steps
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git, resolve_commit

GIT_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true"}
AUTHOR = {"GIT_AUTHOR_NAME": "%an", "GIT_AUTHOR_EMAIL": "%ae", "GIT_AUTHOR_DATE": "%aI"}


class PushFailed(Refused):
    pass


class HookedGit:
    def __init__(self, part: LandingPart, steps: Steps) -> None:
        self.part, self.steps, self.store = part, steps, part.store
        self._files = {each.name: each for each in hook_files(self.store) if may_run_the_work(each)}
        self._is_configured = has_hooks_in_config(self.store)
        # The hooks are those of the user's own checkout, which the work cannot alter. Nor can it bring its own git.
        settings = ("-c", f"core.hooksPath={hooks_folder(self.store)}", "-c", "submodule.recurse=false")
        self.own_command = shlex.join([shutil.which("git") or "git", *settings])

    @property
    def kind(self) -> str:
        """The `Process.Kind` of the process that commits, which is HOOK if any hook would run."""
        unused = {"pre-push"} | (set() if self.part.method == "merge" else {"post-merge"})
        return Process.Kind.HOOK if self._files.keys() - unused or self._is_configured else Process.Kind.LANDING

    @property
    def command(self) -> str:
        """The start of the shell command for a process that commits."""
        return self.own_command + " -c commit.gpgSign=false" * (self.kind == Process.Kind.HOOK)

    def signed(self, tip: str, earlier: list[str]) -> str:
        """Sign the commits that were made beside the hooks, if the user signs. Return the new tip."""
        if self.kind != Process.Kind.HOOK or ask_git(self.store, "config", "--type=bool", "commit.gpgSign") != "true":
            return tip
        facts = "%x00".join(["%H", "%T", "%P", *AUTHOR.values()])
        listing = ("rev-list", "--reverse", "--topo-order", "--no-commit-header", f"--format={facts}")
        names, script = dict[str, str](), []
        for line in filter(None, git(self.store, *listing, tip, "--not", *earlier).split("\n")):
            commit, tree, parents, *author = line.split("\0")
            variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in zip(AUTHOR, author, strict=True))
            options = "".join(f" -p {names.get(each, each)}" for each in parents.split())
            message = f"git log -1 --no-show-signature --pretty=format:%B {commit}"
            script.append(f"signed_{commit}=$({message} | {variables} git commit-tree -S{options} {tree})")
            names[commit] = f"$signed_{commit}"
        if tip not in names:
            return tip
        label, script = _("Sign the commit"), [*script, f"echo; echo {names[tip]}"]
        process = self.steps.run(label, "\n".join(script), self.part.worktree, cwd=self.store, env=GIT_ENVIRONMENT)
        if process.error:
            raise Refused(f"{label}: {process.error}")
        return resolve_commit(self.store, process.log.split()[-1])

    def push(self, remote: str, commit: str, branch: str) -> None:
        """Push a commit to a branch of the remote, or raise with the remote's own reason."""
        options = "--no-follow-tags" + " --no-verify" * self._before_push(remote, commit, branch)
        command = f"{self.own_command} push {options} -- {shlex.join([remote, f'{commit}:refs/heads/{branch}'])}"
        step = Step(label=_("Push to %(remote)s") % {"remote": remote})
        self.steps.run_step(step, Process.Kind.LANDING, command, self.part.worktree, env=GIT_ENVIRONMENT)
        if step.error:
            Step.objects.filter(pk=step.pk).update(fault=Fault.REMOTE)
            raise PushFailed(f"{step.label}: {_reason_in(step.process.log) or step.error}")

    def _before_push(self, remote: str, tip: str, branch: str) -> bool:
        """Run the pre-push hook apart from the push, which needs the user's login. Say whether there is one."""
        if "pre-push" not in self._files and not self._is_configured:
            return False
        ref = f"refs/heads/{branch}"
        theirs = resolve_commit(self.store, f"refs/remotes/{remote}/{branch}") or "0" * len(tip)
        hook = shlex.quote(str(self._files.get("pre-push")))
        if self._is_configured:
            hook = f"{self.own_command} hook run --ignore-missing --to-stdin=/dev/stdin pre-push --"
        name = shlex.quote(remote)
        command = (
            f'{hook} {name} "$(git remote get-url --push {name})" <<< {shlex.quote(f"{ref} {tip} {ref} {theirs}")}'
        )
        label = _("The pre-push hook")
        if error := self.steps.run(label, command, self.part.worktree, Process.Kind.HOOK, env=GIT_ENVIRONMENT).error:
            raise Refused(f"{label}: {error}")
        return True

    def after_merge(self) -> None:
        """Run the post-merge hook. If it must ask first, it is left to wait, so that the landing can end."""
        folder, worktree = checked_out_at(self.store, self.part.branch), self.part.worktree
        if not os.path.isdir(folder) or "post-merge" not in (each.name for each in hook_files(self.store)):
            return
        kind = Process.Kind.POST_MERGE if "post-merge" in self._files else Process.Kind.LANDING
        command, env = f"{self.own_command} hook run post-merge -- 0", {"AGENTIC_WORKTREE": folder}
        if must_ask(
            Process(kind=kind, worktree=worktree, task_id=worktree.task_id, is_by_person=self.steps.job.is_by_person)
        ):
            # It is not the worktree's, which can then be removed while it waits.
            own = {"cwd": folder, "env": env | {"AGENTIC_REPOSITORY": self.store}, "task_id": worktree.task_id}
            with transaction.atomic():
                ask_for_consent(start_process(kind, command, None, time_limit=CHECK_TIMEOUT.get(), **own))
        else:
            self.steps.run(_("The post-merge hook"), command, worktree, kind, cwd=folder, env=env)


def _reason_in(log: str) -> str:
    """Return what the remote said as it refused a push, or else git's first word on it."""
    said = re.findall(r"^remote: (?:error: )?(\S.*?)\s*$", log, re.MULTILINE)[:4]
    rejections = re.findall(r"^ ! \[(?:remote )?(rejected)\].*( \(.*\))", log, re.MULTILINE)
    lines = [*said, *map("".join, rejections)] or log.strip().splitlines()[:1]
    return " ".join(f"{each.removeprefix('fatal: ').rstrip('.')}." for each in lines)[:600]
