"""Writes the part of a pull request's description that is Agentic's: the issues that it closes, and its checks."""

from django.db.models import Q

from items.models.item import ISSUE, Source
from items.services.issues import MAX_BODY
from tasks.lib.markdown_source import as_text
from tasks.models import Check, Task

START, END = "<!-- agentic: checks -->", "<!-- /agentic: checks -->"


def description(text: str, task: Task) -> str:
    """Return `text` with the task's issues and checks. It has no command's output, since that may hold secrets."""
    issues = task.associations.live().filter(item__source=Source.GITHUB, item__kind=ISSUE, item__state="OPEN")
    own = issues.filter(Q(is_origin=True) | Q(item__in=task.filings.values("item")))
    closing = [f"Closes {name}." for name in own.values_list("item__external_id", flat=True)]
    return with_evidence("\n\n".join(filter(None, [text, "\n".join(closing)])), task)


def with_evidence(body: str, task: Task) -> str:
    """Replace the checks in a pull request's body. The rest stays, since it may have been edited on GitHub."""
    lines = "\n".join(_line(check) for check in task.checks.all())[: MAX_BODY // 2]
    before, _start, rest = body.partition(START)
    evidence = f"{START}\n## Checks\n\n{lines}\n{END}" if lines else ""
    room = MAX_BODY - len(evidence) - 4
    return "\n\n".join(
        filter(
            None, [(before := before.strip()[:room]), evidence, rest.partition(END)[2].strip()[: room - len(before)]]
        )
    )


def _line(check: Check) -> str:
    if check.command:
        command = f"{as_text(check.command)}: " if check.command != check.text else ""
        how = command + (as_text(check.evidence) or "Not run.")
    else:
        how = (
            f"Ticked by {'the agent' if check.met_by == 'agent' else 'hand'}. {as_text(check.evidence[:500])}"
            if check.met
            else ""
        )
    return f"- [{'x' if check.met else ' '}] {as_text(check.text)}" + (f"  \n  {how.strip()}" if how else "")
