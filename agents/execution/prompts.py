"""What is sent to the agent for a run: the person's prompt, and what the agent must know beside it."""

import re
from itertools import takewhile

from django.db.models import Subquery

from agents.context.brief import with_brief, with_context_block
from agents.harnesses.profiles import Profile
from agents.runs.models import Run
from agents.runs.sessions.models import Session
from agents.worktrees.models import Checkpoint
from tasks.lib.text import clip

COMMAND = re.compile(r"\s*([/$])([a-z][\w:.-]*)(?!\S)")
CARRY_ON = (
    "You were interrupted while working on the request below. Look at what is already done, "
    "then finish it without repeating that.\n\n"
)
CANCELLED = "The user interrupted you during this earlier request:\n<earlier>\n{}\n</earlier>\n\n"
RESTORED = "The user restored an earlier state of the files since your last turn, so read them again.\n\n"


def is_command(prompt: str, offered: list[dict[str, str]] | None) -> bool:
    """Return whether the prompt is a slash command, which is sent alone. “/api/users returns 500” is none."""
    if not (found := COMMAND.match(prompt)):
        return False
    return found[1] == "$" or not offered or found[2] in {"compact", *(each["name"] for each in offered)}


def prompt_text(run: Run, profile: Profile, has_history: bool) -> str:
    text = f"Request: {run.prompt}" if run.prompt.lstrip().startswith("/") else run.prompt
    if profile.forgets_cancelled_turns:
        text = "".join(CANCELLED.format(clip(each.prompt)) for each in _cancelled_just_before(run)) + text
    text = (CARRY_ON if run.was_prompted and run.writes else "") + (RESTORED if _was_restored(run) else "") + text
    # An agent that was cut off may not have saved its first prompt.
    briefed = run.session.runs.filter(status=Run.Status.SUCCEEDED, was_briefed=True)
    if run.visit:  # Each try at a workflow's step reads the checks and comments as they are by then.
        briefed = briefed.filter(visit=run.visit, ended_at__gte=run.visit.began_at)
    is_briefed = has_history and briefed.exists()
    if not run.task or run.kind != Run.Kind.CHAT:
        return text
    run.was_briefed |= not is_briefed
    text = (with_context_block if is_briefed else with_brief)(text, run.task, run.view)
    for at_home, here in run.moved_paths.items():
        text = text.replace(at_home, here)
    return text


def _cancelled_just_before(run: Run) -> list[Run]:
    earlier = run.session.runs.filter(was_prompted=True).exclude(ended_at=None).order_by("-ended_at")[:5]
    return list(takewhile(lambda each: each.status == Run.Status.CANCELLED, earlier))[::-1]


def _was_restored(run: Run) -> bool:
    last_turn = run.session.runs.filter(was_prompted=True).exclude(ended_at=None).order_by("-ended_at").first()
    stored = Session.objects.filter(pk=run.session_id).values("checkout")  # On another host, ours is the copy's.
    restores = Checkpoint.objects.filter(path=Subquery(stored), reason=Checkpoint.Reason.BEFORE_RESTORE)
    return bool(last_turn and restores.filter(created_at__gt=last_turn.ended_at).exists())
