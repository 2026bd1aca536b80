"""Transcripts in the search index: what was asked and answered, and the commands and tools that were used."""

from collections.abc import Iterator

from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.runs.models import Run, RunEvent
from tasks.lib.locks import locked
from tasks.models import SearchDocument
from tasks.search import index

RUN = index.Kind(
    "run", _("Transcripts"), icon="bot", url_of=lambda found: reverse("run", args=[found.object_id]), is_private=True
)
INDEXED = (RunEvent.Type.USER, RunEvent.Type.MESSAGE, RunEvent.Type.TOOL_CALL, RunEvent.Type.ERROR)
PART_LENGTH = 8000
ENTRIES_PER_READ = 500


def index_ended_runs() -> None:
    """Index every ended run that the search lacks, so that one which a crash cut off is made up for."""
    with locked("index-runs"):
        unindexed = Run.objects.chats().filter(is_indexed=False).exclude(ended_at=None).defer("prompt")
        while run := unindexed.last_sent_first().first():
            for part, body in enumerate(_parts(run)):
                with transaction.atomic():
                    index.put(
                        [SearchDocument(kind=RUN.name, object_id=run.pk, part=part, task_id=run.task_id, body=body)]
                    )
            Run.objects.filter(pk=run.pk).update(is_indexed=True)


def _parts(run: Run) -> Iterator[str]:
    text, after = "", 0
    entries = run.entries.filter(type__in=INDEXED).values_list("first_seq", "text", "data__command")
    while rows := list(entries.filter(first_seq__gt=after)[:ENTRIES_PER_READ]):
        for after, words, command in rows:  # noqa: B007
            text += f"{command or words}\n"
            if len(text) > PART_LENGTH:
                yield text
                text = ""
    if text:
        yield text
