"""Runs one check: only if the work touches its paths, and again if it has retries."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from agents.worktrees.commits import some_of
from reviews.verification.models import Step
from tasks.lib.git import git
from tasks.models import Check
from tasks.services.checks import store_outcome


def is_needed(check: Check, store: str, base: str, work: str) -> bool:
    """Return whether the change from `base` to `work` touches a check's paths, or those match no file at all."""
    if not check.paths:
        return True
    # Plain patterns let * match a slash, and glob ones let **/ match nothing.
    specs = [
        f":(top{',exclude' * path.startswith('!')}{magic}){path.removeprefix('!')}"
        for path in check.paths
        for magic in ("", ",glob")
    ]

    def differs(old: str) -> bool:
        return bool(git(store, "diff-tree", "-r", "--name-only", "--no-renames", old, work, "--", *specs))

    return differs(base) or not differs(git(store, "hash-object", "-t", "tree", "--stdin"))


def run_with_retries(check: Check, run: Callable[[Step], Step]) -> Step:
    """Run a check until it passes or has no retry left. One that could not start, or timed out, gets none."""
    for retry in range(check.retries + 1):
        step = run(Step(label=check.text, criterion=check, retry=retry))
        if not step.process.exit_code:
            break
    return step


def evidence_of(step: Step) -> str:
    facts = {"tree": step.tree[:10], "cause": step.error, "number": step.retry + 1}
    if step.error:
        return _("Failed on the tree %(tree)s. %(cause)s") % facts
    if step.is_flaky:
        return _("Passed on the tree %(tree)s, but only on try %(number)s: it is flaky.") % facts
    return _("Passed on the tree %(tree)s.") % facts


def store_pass(check: Check, step: Step, notice: str = "") -> None:
    store_outcome(check, True, f"{evidence_of(step)} {notice}".strip(), Check.How.FLAKY if step.is_flaky else "")


def store_skip(check: Check) -> None:
    """Mark a check as not needed, unless it was changed meanwhile."""
    current = Check.objects.filter(pk=check.pk, command=check.command).first()
    if current and current.paths == check.paths:
        evidence = _("Not run: the work changes none of its paths (%(paths)s).") % {"paths": some_of(check.paths)}
        store_outcome(current, True, evidence, Check.How.SKIPPED)


def flaky_in_words(steps: list[Step]) -> str:
    """Return a sentence on the flaky steps to follow a success, with its leading space, or nothing."""
    names = some_of([each.label for each in steps if each.is_flaky])
    return " " + _("Flaky, passed on a retry: %(names)s.") % {"names": names} if names else ""
