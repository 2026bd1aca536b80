"""Stores a person's comments on lines, and sends them to the agent as one review."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.runs.follow_ups import follow_up
from agents.runs.models import Run
from agents.worktrees.models import Worktree
from reviews.comments.models import LineComment
from reviews.diffs.blobs import lines_of, read_blob
from reviews.diffs.comparisons import against_base
from tasks.lib import provenance
from tasks.lib.errors import Invalid, Refused, validate
from tasks.lib.locks import locked
from tasks.lib.markdown_source import fenced
from tasks.models import Check, Task
from tasks.services.checks import add_check
from tasks.services.timeline import record

MAX_DRAFTS = 100


def drafts_of(task: Task) -> QuerySet[LineComment]:
    return LineComment.objects.filter(worktree__task=task, run=None)


def add_comment(
    worktree: Worktree, path: str, line: int, text: str, is_removed_line: bool = False, blob: str = ""
) -> LineComment:
    """Draft a comment on a line. Without a `blob`, it is a line of the present file, or of the base's if removed."""
    if not blob:
        file = against_base(worktree).file(path)
        blob = file.old_blob if is_removed_line else file.new_blob
    lines = lines_of(read_blob(worktree.repository.path, blob))
    if not 0 < line <= len(lines):
        raise Invalid(_("%(path)s has no line %(line)s.") % {"path": path, "line": line})
    comment = LineComment(worktree=worktree, path=path, blob=blob, line=line, is_removed_line=is_removed_line)
    comment.code = lines[line - 1].rstrip()[:500]
    if drafts_of(worktree.task).count() >= MAX_DRAFTS:
        raise Invalid(_("A review has at most 100 comments; send these first."))
    return edit_comment(comment, text)


@transaction.atomic
def edit_comment(comment: LineComment, text: str) -> LineComment:
    comment.text = text.strip()
    if not comment.text:
        raise Invalid(_("Write a comment."))
    return _save_draft(comment, _("Commented on %(place)s"))


@transaction.atomic
def remove_comment(comment: LineComment, undo: bool = False) -> None:
    comment.removed_at = None if undo else timezone.now()
    _save_draft(comment, _("Commented on %(place)s") if undo else _("Removed a comment on %(place)s"))


def send_review(task: Task, summary: str = "") -> Run:
    """Send the draft comments to the agent as one follow-up, and make a fix check of each."""
    with locked(f"feedback-{task.pk}"):
        drafts, summary = list(drafts_of(task).select_related("worktree__repository")), summary.strip()
        if not drafts and not summary:
            raise Refused(_("The review is empty; comment on a line, or write something."))
        is_spread = len({each.worktree_id for each in drafts}) > 1
        points = [_in_words(number, each, is_spread) for number, each in enumerate(drafts, 1)]
        closing = (
            f"Each point is now a fix check (`agentic check list {task.pk}`). "
            "Once you have dealt with one, tick it with `agentic check tick ID --evidence TEXT`."
        )

        def note(run: Run) -> None:
            for draft in drafts:
                draft.run = run
                draft.fix = add_check(task, Truncator(f"{draft}: {draft.text}").chars(2000), Check.Kind.FIX)
                draft.save()
            if not drafts:
                add_check(task, Truncator(summary).chars(2000), Check.Kind.FIX)
            words = ngettext(
                "Sent a review with %(count)s comment", "Sent a review with %(count)s comments", len(drafts)
            )
            record("review_sent", words % {"count": len(drafts)}, task.pk, run_id=run.pk)

        prompt = "\n\n".join(filter(None, ["I have reviewed your changes.", summary, *points, closing]))
        return follow_up(task, prompt, drafts[0].worktree if drafts else None, note)


@transaction.atomic
def take_drafts(task: Task) -> list[str]:
    """Remove the draft comments and return each in words, for a note that carries them to the agent."""
    drafts = list(drafts_of(task).select_related("worktree__repository"))
    is_spread = len({each.worktree_id for each in drafts}) > 1
    drafts_of(task).update(removed_at=timezone.now())
    return [_in_words(number, each, is_spread) for number, each in enumerate(drafts, 1)]


def _in_words(number: int, comment: LineComment, is_spread: bool) -> str:
    place = f"{comment.worktree.path}/{comment}" if is_spread else str(comment)
    side = " (a line that you removed)" if comment.is_removed_line else ""
    return f"{number}. {place}{side}\n{fenced(comment.code)}\n{comment.text}"


def _save_draft(comment: LineComment, message: str) -> LineComment:
    provenance.require_person(_("Only a person can review."))
    if LineComment.with_removed.filter(pk=comment.pk or 0).exclude(run=None).exists():
        raise Refused(_("That comment has been sent; edit its check instead."))
    validate(comment, exclude=["worktree"])
    comment.save()
    record("line_commented", message % {"place": comment}, comment.worktree.task_id)
    return comment
