"""The full-text index. An app joins it by declaring a `Kind` and calling `put`."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from django.db import connection
from django.db.models.expressions import RawSQL
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from tasks.lib import provenance
from tasks.lib.translatable import StrOrPromise
from tasks.models import SearchDocument
from tasks.search.normalization import fold, snippet, terms_of
from tasks.search.tables import table_of

KINDS: dict[str, "Kind"] = {}
TASK_NUMBER = re.compile(r"#[0-9]{1,18}")


@dataclass(frozen=True)
class Kind:
    name: str
    label: StrOrPromise
    icon: str
    url_of: Callable[[SearchDocument], str]
    # An agent finds these only in its own task.
    is_private: bool = False

    def __post_init__(self) -> None:
        KINDS[self.name] = self


TASK = Kind("task", _("Tasks"), icon="list-todo", url_of=lambda found: reverse("task", args=[found.task_id]))
COMMENT = Kind(
    "comment",
    _("Comments"),
    icon="message-circle",
    url_of=lambda found: f"{reverse('task', args=[found.task_id])}?tab=comments#comment-{found.object_id}",
)


@dataclass
class Hit:
    document: SearchDocument
    terms: list[str]

    @property
    def kind(self) -> Kind:
        return KINDS[self.document.kind]

    @property
    def url(self) -> str:
        return self.kind.url_of(self.document)

    @property
    def title(self) -> str:
        return self.document.task.title if self.document.task else self.document.title or str(_("Chat"))

    @property
    def pieces(self) -> list[tuple[str, bool]]:
        return snippet(self.document.body, self.terms)

    @property
    def title_pieces(self) -> list[tuple[str, bool]]:
        return snippet(self.title, self.terms, length=1200) if self.document.title else [(self.title, False)]


def put(documents: Iterable[SearchDocument]) -> None:
    """Add documents to the index, replacing those with the same kind, object and part."""
    stored = SearchDocument.objects.bulk_create(
        documents,
        update_conflicts=True,
        unique_fields=["kind", "object_id", "part"],
        update_fields=["task", "title", "body"],
    )
    with connection.cursor() as cursor:
        table_of().store(cursor, [(each.pk, fold(each.title), fold(each.body)) for each in stored])


def drop(kind: Kind, object_ids: Collection[int]) -> None:
    documents = SearchDocument.objects.filter(kind=kind.name, object_id__in=object_ids)
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM search_text WHERE rowid = %s", list(documents.values_list("pk")))
    documents.delete()


def search(query: str, kind: str = "", limit: int = 20, offset: int = 0) -> list[Hit]:
    """Return the matches, best first, with each object once."""
    if not (terms := terms_of(query)):
        return []
    table = table_of()
    (score, scored), (condition, sought) = table.score(terms), table.condition(terms)
    conditions, values = ["task.deleted_at IS NULL"], [*scored, *sought]
    if kind:
        conditions.append("document.kind = %s")
        values.append(kind)
    if (who := provenance.current()).is_agent:
        private = [each.name for each in KINDS.values() if each.is_private]
        conditions.append(f"(document.task_id = {int(who.task_id or 0)} OR document.kind NOT IN ({_slots(private)}))")
        values += private
    # Closed tasks sink. CROSS JOIN makes SQLite start from what was found.
    statement = f"""
        WITH found AS MATERIALIZED (SELECT rowid, {score} AS score FROM search_text WHERE {condition})
        SELECT {table.best_id}, MIN(found.score * CASE WHEN task.resolution <> '' THEN 0.6 ELSE 1 END) AS best
        FROM found CROSS JOIN tasks_searchdocument AS document
        LEFT JOIN tasks_task AS task ON task.id = document.task_id
        WHERE document.id = found.rowid AND {" AND ".join(conditions)}
        GROUP BY document.kind, document.object_id ORDER BY best, 1 DESC LIMIT %s OFFSET %s
    """
    with connection.cursor() as cursor:
        ids = [row[0] for row in cursor.execute(statement, [*values, limit, offset]).fetchall()]
    if TASK_NUMBER.fullmatch(query.strip()) and kind in ("", TASK.name) and not offset:
        named = SearchDocument.objects.filter(kind=TASK.name, object_id=query.strip()[1:], task__deleted_at=None)
        ids = list(dict.fromkeys([*named.values_list("pk", flat=True), *ids]))
    documents = SearchDocument.objects.select_related("task").defer("task__description").in_bulk(ids)
    return [Hit(documents[pk], terms) for pk in ids if pk in documents]


def matching_ids(kind: Kind, query: str) -> RawSQL | list[int]:
    """Return the ids of the objects that match, as a value for `pk__in`."""
    if not (terms := terms_of(query)):
        return []
    if kind is TASK and TASK_NUMBER.fullmatch(query.strip()):
        return [int(query.strip()[1:])]
    condition, values = table_of().condition(terms)
    statement = f"""
        SELECT object_id FROM search_text CROSS JOIN tasks_searchdocument
        WHERE {condition} AND id = search_text.rowid AND kind = %s
    """
    return RawSQL(statement, [*values, kind.name])


def _slots(values: list[str]) -> str:
    return ", ".join(["%s"] * len(values))
