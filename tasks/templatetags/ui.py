"""The design system's tags. They are built in, so no template loads them."""

import json
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from django import template
from django.conf import settings
from django.template.defaultfilters import date
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join, strip_tags
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from tasks.lib.markdown import render_document, render_markdown
from tasks.lib.markdown_source import split_at_fences
from tasks.lib.translatable import StrOrPromise
from tasks.models import Priority, Status, Task
from tasks.parsing.steps import steps_as_text
from tasks.stages import LABELS, Stage

register = template.Library()
register.filter("markdown", render_markdown)
register.filter("document", render_document)

SPRITE = f"{settings.STATIC_URL}vendor/lucide/sprite.svg"
STATUS_ICONS: dict[str, str] = {
    Status.OPEN: "circle",
    Status.IN_PROGRESS: "contrast",
    Status.IN_REVIEW: "circle-dot",
    Status.BLOCKED: "circle-pause",
    Status.DONE: "circle-check",
    Status.CANCELLED: "circle-x",
}
# Each stage's icon and its classes.
STAGE_ICONS: dict[str, tuple[str, str]] = {
    Stage.ASKING: ("hand", "needs-you"),
    Stage.LANDING: ("arrow-up-to-line", "accent"),
    Stage.WORKING: ("loader-circle", "spin accent"),
    Stage.VERIFYING: ("list-checks", "accent"),
    Stage.PARKED: ("circle-pause", "warning"),
    Stage.FAILED: ("circle-alert", "danger"),
    Stage.CHECKS_FAILING: ("shield-x", "danger"),
    Stage.CONFLICT: ("git-compare", "danger"),
    Stage.PULL_REQUEST_RED: ("git-pull-request-closed", "danger"),
    Stage.PULL_REQUEST_FEEDBACK: ("message-circle", "warning"),
    Stage.READY_TO_REVIEW: ("eye", "accent"),
    Stage.READY_TO_MERGE: ("shield-check", "success"),
    Stage.PULL_REQUEST_OPEN: ("git-pull-request", "success"),
    Stage.BEHIND: ("arrow-down", "warning"),
    Stage.LANDED: ("git-merge", "success"),
}
ACTION_ICONS = {
    **dict.fromkeys(("fix_landing", "fix_verification", "fix_ci"), "bot"),
    "approve_task": "check",
    "create_worktree": "git-branch",
    "merge_pull_request": "git-merge",
    "open_checks": "list-checks",
    "prepare_repository": "wrench",
    "push_pull_request": "upload",
    "read_feedback": "message-circle",
    "restore_checkpoint": "undo-2",
    "retry_run": "rotate-ccw",
    "sync_task": "refresh-cw",
    "verify_task": "play",
}
DIFF_LINES = {"+": "added", "-": "removed", "@": "hunk"}


@register.simple_tag
def icon(name: str, css: str = "", label: StrOrPromise = "") -> SafeString:
    """Render an icon, which screen readers skip unless it has a `label`."""
    if label:
        svg = '<svg class="icon {0}" role="img" aria-label="{3}"><title>{3}</title><use href="{1}#{2}"/></svg>'
    else:
        svg = '<svg class="icon {0}" aria-hidden="true"><use href="{1}#{2}"/></svg>'
    return format_html(svg, css, SPRITE, name, label)


@register.simple_tag
def status_icon(status: str, labelled: bool = False) -> SafeString:
    return icon(STATUS_ICONS[status], f"status-{status}", Status(status).label if labelled else "")


@register.simple_tag
def stage_icon(stage: str, labelled: bool = False) -> SafeString:
    if stage not in STAGE_ICONS:
        return status_icon(stage, labelled)
    return icon(*STAGE_ICONS[stage], LABELS[stage] if labelled else "")


@register.filter
def stage_label(stage: str) -> StrOrPromise:
    return LABELS[stage]


@register.simple_tag
def action_icon(kind: str) -> str:
    return icon(ACTION_ICONS[kind]) if kind in ACTION_ICONS else ""


@register.simple_tag
def priority_icon(priority: str, labelled: bool = False) -> SafeString:
    """Render a priority as a dot, whose fill tells the priorities apart as well as its colour."""
    if not labelled:
        return format_html('<span class="priority priority-{}"></span>', priority)
    return format_html(
        '<span class="priority priority-{0}" role="img" aria-label="{1}" title="{1}"></span>',
        priority,
        Priority(priority).label,
    )


@register.filter
def priority_name(priority: str) -> str:
    return str(Priority(priority).label)


@register.simple_tag
def due_badge(task: Task) -> str:
    if not task.deadline or task.resolution:
        return ""
    local = timezone.localtime(task.deadline)
    days = (local.date() - timezone.localdate()).days
    pattern = "D" if 0 < days < 7 else _("j M") if abs(days) < 300 else _("j M Y")
    day = {0: _("today"), 1: _("tomorrow")}.get(days) or date(local, pattern)
    words = _("Overdue since %(day)s") if task.is_overdue else _("Due %(day)s")
    css = "danger" if task.is_overdue else "warning" if days < 2 else ""
    return format_html(
        '<span class="chip due {}" title="{}">{}</span>', css, date(local, "DATETIME_FORMAT"), words % {"day": day}
    )


@register.simple_tag
def opens_dialog(view: str, *arguments: object, **query: object) -> SafeString:
    """Render the attributes of a link whose page opens as a dialog."""
    url = reverse(view, args=arguments, query={name: str(value) for name, value in query.items()})
    return format_html('href="{0}" hx-get="{0}" hx-target="#dialog" hx-swap="innerHTML"', url)


@register.simple_tag
def opens_app(url: str) -> SafeString:
    """Render the attributes of a link to another program. Only a web page gets a tab of its own."""
    markup = 'href="{}" hx-boost="false"' + (' target="_blank" rel="noopener"' if url.startswith("http") else "")
    return format_html(markup, url)


@register.filter
def ago(moment: datetime) -> SafeString:
    is_recent = (timezone.now() - moment).total_seconds() < 60
    words = _("just now") if is_recent else _("%(age)s ago") % {"age": timesince(moment, depth=1)}
    exact = date(timezone.localtime(moment), "DATETIME_FORMAT")
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, words)


@register.filter
def duration(length: timedelta) -> str:
    minutes, seconds = divmod(max(round(length.total_seconds()), 1), 60)
    if minutes >= 60:
        return _("%(hours)s h %(minutes)s min") % {"hours": minutes // 60, "minutes": minutes % 60}
    parts = {"minutes": minutes, "seconds": seconds}
    return (_("%(minutes)s min %(seconds)s s") if minutes else _("%(seconds)s s")) % parts


@register.filter
def clock(length: timedelta) -> str:
    minutes, seconds = divmod(int(length.total_seconds()), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


@register.filter
def marked(pieces: list[tuple[str, bool]]) -> SafeString:
    return format_html_join(
        "", "{}", ([format_html("<mark>{}</mark>", text) if is_match else text] for text, is_match in pieces)
    )


@register.filter
def with_code_blocks(text: str) -> SafeString:
    """Render a prompt as it was typed, but for its fenced code, which becomes blocks."""
    parts = [(part.strip("\n"), is_code) for part, is_code in split_at_fences(text)]
    blocks = ([format_html("<pre><code>{}</code></pre>", part) if is_code else part] for part, is_code in parts)
    return format_html_join("", "{}", blocks)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.filter
def diff_lines(patch: str) -> SafeString:
    lines = ((DIFF_LINES.get(line[:1], "same"), line) for line in patch.split("\n"))
    return format_html_join("", '<span class="{}">{}\n</span>', lines)


register.filter(steps_as_text)


@register.filter
def short_path(path: str) -> str:
    return str("~" / Path(path).relative_to(Path.home())) if Path(path).is_relative_to(Path.home()) else str(path)


@register.filter
def file_name(path: str) -> str:
    return Path(path).name


@register.filter
def dollars(amount: Decimal | float) -> str:
    """Format an amount of money. A small one keeps four decimals, so that only nothing reads $0.00."""
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${max(float(amount), 0.0001):.4f}"


@register.filter
def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"


@register.filter
def compact(number: int) -> str:
    return f"{number / 1e6:.1f}M" if number >= 999_950 else f"{number / 1e3:.1f}k" if number >= 1000 else str(number)


@register.filter
def plain(markdown: str) -> SafeString:
    """Return the start of a Markdown text, without its marks."""
    return mark_safe(strip_tags(render_markdown(markdown[:400]))) if markdown else SafeString()
