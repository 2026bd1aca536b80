"""Stores the answer of a read-only run: a summary, a task's name, or the findings of research."""

import json
import re
from collections.abc import Iterator

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.acp.payloads import dig, text_at
from agents.context.services import refresh_if_behind
from agents.runs.models import Run
from items.models import Association
from items.research.findings import supported
from items.research.reports import report
from items.services.imports import retitle
from items.services.items import find_item
from items.services.storage import store
from tasks.lib.background import enqueue
from tasks.lib.errors import Invalid, find
from tasks.lib.json_types import JsonObject
from tasks.models import Task
from tasks.services.tasks import rewrite_context
from tasks.services.timeline import record


def parse_reply(reply: str) -> tuple[str, list[JsonObject] | None]:
    answer = last_object(reply, "summary")
    if not (summary := text_at(answer, "summary").strip()):
        raise Invalid(_("The summary in the agent’s answer is empty or not text."))
    if (steps := answer.get("next_steps")) is None:
        return summary, None
    if not isinstance(steps, list):
        raise Invalid(_("The next steps in the agent’s answer are not a list."))
    return summary, [
        {"text": (text_at(step) or text_at(step, "text")).strip(), "done": dig(step, "done") is True} for step in steps
    ]


def keep_summary(run: Run, reply: str) -> None:
    rewrite_context(find(Task, run.task_id), *parse_reply(reply), as_of=run.as_of)
    enqueue(refresh_if_behind, run.task_id)


def keep_name(run: Run, reply: str) -> None:
    answer, task = last_object(reply, "title", "summary"), find(Task, run.task_id)
    title, summary = (text_at(answer, key).strip() for key in ("title", "summary"))
    if not title and not summary:
        raise Invalid(_("The agent’s answer has neither a title nor a summary."))
    for link in Association.objects.filter(task=task, is_origin=True):
        retitle(link, title)
    if summary:
        rewrite_context(task, summary, None, as_of=run.as_of)
    record("summary_updated", _("Named and summarised it from its Slack thread"), task.pk, run_id=run.pk)


def keep_findings(run: Run, reply: str) -> None:
    item, claims = find_item(run.item_id), last_object(reply, "findings")["findings"]
    if not isinstance(claims, list) or not (findings := supported(claims, item.sync["sources"])):
        raise Invalid(_("None of the agent’s findings is supported by the words that it quotes."))
    method = _("Written by an agent. Each quotation was found in its source.")
    if dropped := len(claims) - len(findings):
        words = ngettext(
            "%(count)s finding without one is left out.", "%(count)s findings without one are left out.", dropped
        )
        method += " " + words % {"count": dropped}
    store(item, report(item, item.sync, findings, method))


def title_and_body(reply: str) -> tuple[str, str]:
    answer = last_object(reply, "body")
    title, body = " ".join(text_at(answer, "title").split()), text_at(answer, "body").strip()
    if not (title and body):
        raise Invalid(_("The agent’s answer lacks a title or a body."))
    return title[:256], body


def last_object(reply: str, *keys: str) -> JsonObject:
    """Return the last JSON object with one of the keys, however much prose or fencing surrounds it."""
    if not reply.strip():
        raise Invalid(_("The agent gave no answer."))
    for answer, _start, _end in objects_in(reply, *keys):
        return answer
    raise Invalid(_("The agent’s answer holds no complete JSON object with “%(key)s”.") % {"key": keys[-1]})


def objects_in(reply: str, *keys: str) -> Iterator[tuple[JsonObject, int, int]]:
    """Yield the JSON objects that have one of the keys, the last first, each with where it starts and ends."""
    decoder = json.JSONDecoder(strict=False)  # Models put real line breaks in strings.
    for start in reversed(list(re.finditer(r'\{\s*"', reply))[-500:]):
        try:
            answer, end = decoder.raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            continue
        if answer.keys() & set(keys):
            yield answer, start.start(), end
