"""What is sent to the agent for a run: the person's prompt, and what the agent must know beside it."""

from itertools import takewhile
from typing import Any

from agents.acp.payloads import clip
from agents.harnesses.profiles import Profile
from agents.models import Checkpoint, Run
from agents.runs.attachments import attachment_blocks
from agents.runs.brief import is_command, with_brief

CARRY_ON = (
    "You were interrupted while working on the request below. Look at what is already done, "
    "then finish it without repeating that.\n\n"
)
CANCELLED = "The user interrupted you during this earlier request:\n<earlier>\n{}\n</earlier>\n\n"
RESTORED = "The user restored an earlier state of the files since your last turn, so read them again.\n\n"


def prompt_blocks(run: Run, profile: Profile, has_history: bool, takes_images: bool) -> list[dict[str, Any]]:
    text = run.prompt
    if not is_command(text):
        if profile.forgets_cancelled_turns:
            text = "".join(CANCELLED.format(clip(each.prompt)) for each in _cancelled_just_before(run)) + text
        text = (CARRY_ON if run.was_prompted and run.writes else "") + (RESTORED if _was_restored(run) else "") + text
        if run.task and run.kind == Run.Kind.CHAT and not (has_history and _is_briefed(run)):
            text = with_brief(text, run.task)
    return [{"type": "text", "text": text}, *attachment_blocks(run, takes_images)]


def _is_briefed(run: Run) -> bool:
    # An agent that was cut off may not have saved its first prompt.
    finished = run.session.runs.filter(status=Run.Status.SUCCEEDED)
    return finished.exclude(prompt__regex=r"^\s*[/$]").exists()


def _cancelled_just_before(run: Run) -> list[Run]:
    earlier = run.session.runs.filter(was_prompted=True).exclude(ended_at=None).order_by("-ended_at")[:5]
    return list(takewhile(lambda each: each.status == Run.Status.CANCELLED, earlier))[::-1]


def _was_restored(run: Run) -> bool:
    last_turn = run.session.runs.filter(was_prompted=True).exclude(ended_at=None).order_by("-ended_at").first()
    restores = Checkpoint.objects.filter(path=run.session.checkout, reason=Checkpoint.Reason.BEFORE_RESTORE)
    return bool(last_turn and restores.filter(created_at__gt=last_turn.ended_at).exists())
