"""Works out a pull request's readiness light, and the reasons for its colour."""

from django.utils.translation import gettext as _

from reviews.store.reports import BEHAVIOR, CHAIN, COVERAGE, NO_VERDICT, REVIEW, RISK, STEPS, Stored

BLOCKING = {RISK: ("block", "hold"), **dict.fromkeys(CHAIN, ("fail",))}
DOUBTING = {RISK: ("decide", "investigate"), COVERAGE: ("fail",)}


def light_of(stored: Stored, is_draft: bool, has_head_moved: bool) -> str:
    if _blocking(stored):
        return "red"
    return "yellow" if is_draft or has_head_moved or stored.stale_steps or _doubting(stored) else "green"


def reasons_of(stored: Stored, is_draft: bool, new_head: str) -> list[str]:
    def verdict(step: str) -> str:
        facts = {"step": STEPS[step], "verdict": (report := stored.steps[step]).verdict}
        if report.problem:
            return _("The %(step)s report cannot be read.") % facts
        return (_("%(step)s says “%(verdict)s”.") if report.verdict else _("%(step)s gives no verdict.")) % facts

    moved = [_("Its head has moved to %(commit)s since the reports.") % {"commit": new_head[:7]}] * bool(new_head)
    if blocking := _blocking(stored):
        return [*map(verdict, blocking), *moved]
    reasons = [_("It is a draft.")] * is_draft + moved
    if not stored.steps:
        reasons.append(_("It has no reports yet."))
    elif stored.stale_steps:
        names = ", ".join(str(STEPS[step]) for step in stored.stale_steps)
        reasons.append(_("Still to be run on the reviewed commit: %(steps)s.") % {"steps": names})
    silent = [step for step, report in stored.steps.items() if not report.verdict and step != BEHAVIOR]
    reasons += map(verdict, _doubting(stored))
    return reasons or [_("All six reports are current, and the review passes."), *map(verdict, silent)]


def tone_of(step: str, verdict: str) -> str:
    """Return the CSS class of the cell for a step's verdict."""
    if verdict in BLOCKING.get(step, ()):
        return "danger"
    if verdict in (*DOUBTING.get(step, ()), NO_VERDICT):
        return "warning"
    return "success" if verdict in ("pass", "fast-track", "confirm") else "muted"


def _blocking(stored: Stored) -> list[str]:
    return [step for step, report in stored.steps.items() if report.verdict in BLOCKING.get(step, ())]


def _doubting(stored: Stored) -> list[str]:
    return [
        step
        for step, report in stored.steps.items()
        if report.problem
        or report.verdict in (*DOUBTING.get(step, ()), NO_VERDICT)
        or (step == REVIEW and report.verdict != "pass")
    ]
