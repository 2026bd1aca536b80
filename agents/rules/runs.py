"""Gathers the rules that hold for a run."""

from pathlib import Path

from agents.acp.policy import Policy
from agents.harnesses.environment import harness_environment
from agents.harnesses.models import Harness
from agents.rules.agent_settings import rules_of
from agents.rules.folder import Folder
from agents.rules.matching import Decision
from agents.rules.models import PermissionRule
from agents.rules.rulebook import Rulebook
from agents.runs.models import Run
from agents.toolchains.caches import Cache
from agents.toolchains.environment import with_own_programs
from tasks.models import Repository


def repository_of(run: Run) -> int | None:
    if worktree := run.session.worktree:
        return worktree.repository_id
    return Repository.objects.filter(path=run.session.checkout).values_list("pk", flat=True).first()


def allows_everything(run: Run) -> bool:
    """Return whether the run's policy is `auto` and none of Agentic's rules denies anything in its repository."""
    return run.permissions == Policy.AUTO and all(
        each.decision != Decision.DENY for each in PermissionRule.holding_in(repository_of(run))
    )


def rulebook_of(run: Run, harness: Harness, is_confined: bool, may_edit: bool, visited: set[Path]) -> Rulebook:
    """Read the rules as they are now, so that a new one holds for a turn that is under way."""
    session = run.session
    env = with_own_programs(harness_environment(harness), session.folder)
    if session.worktree:
        env["AGENTIC_HOOKS_NOTE"] = str(Cache.of(session.worktree.repository.path, session.worktree.path).hooks_note)
    lists = [PermissionRule.holding_in(repository_of(run)), rules_of(harness, env, session.cwd)]
    return Rulebook(Folder(session.cwd, env, bool(session.worktree)), lists, is_confined, may_edit, visited)
