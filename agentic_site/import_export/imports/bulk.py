"""Inserts an import's rows in transactions short enough that nobody else waits."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from django.db import connection, models, transaction
from django.utils import timezone

from agentic_site.database import sequences
from agentic_site.import_export.models import Import
from agentic_site.import_export.tables import Field, Model, Row, all_rows, export_name, stored_fields

T = TypeVar("T")
BATCH = 500
AS_THEY_ARE = (models.CharField, models.TextField, models.IntegerField, models.BooleanField, models.ForeignKey)


def batches(rows: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


class Progress:
    """Moves an import's progress bar from where it is to `until` percent, over `total` steps."""

    def __init__(self, record: Import, until: int, total: int) -> None:
        self.record, self.start, self.until, self.total = record, record.percent, until, max(total, 1)
        self.steps, self.shown_at = 0, time.monotonic()

    def advance(self, steps: int) -> None:
        self.steps += steps
        self.record.percent = self.start + (self.until - self.start) * self.steps // self.total
        if time.monotonic() - self.shown_at > 0.3:
            self.shown_at = time.monotonic()
            with transaction.atomic():
                self.record.save(update_fields=["percent"])


def last_id(model: Model) -> int:
    """Return the highest id that the model's table has ever given out."""
    return sequences.last_id(connection, model._meta.db_table)


def reserve(record: Import, model: Model, first: int, last: int) -> None:
    """Give a range of ids to the import, so that it can find its rows after a crash. Call it in a transaction."""
    sequences.skip_to(connection, model._meta.db_table, last)
    record.store(rows=record.rows | {export_name(model): {"from": first, "to": last}})


@transaction.atomic
def reserve_next(record: Import, model: Model, count: int) -> range:
    first = last_id(model) + 1
    reserve(record, model, first, first + count - 1)
    return range(first, first + count)


def rows_of(record: Import, model: Model) -> models.QuerySet[Any]:
    own = record.rows.get(export_name(model), {"keys": []})
    return all_rows(model).filter(
        **{"pk__in": own["keys"]} if "keys" in own else {"pk__range": (own["from"], own["to"])}
    )


def default_of(field: Field) -> object:
    is_stamped = getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False)
    return timezone.now() if is_stamped else field.get_default()


def insert(model: Model, rows: Sequence[Row], progress: Progress) -> None:
    """Insert rows in SQL, since `bulk_create` takes four times as long and overwrites the times of creation."""
    fields = [field for field in stored_fields(model) if not field.primary_key or (rows and field.attname in rows[0])]
    columns = [(field.attname, (store := _storing(field)), store(default_of(field))) for field in fields]
    names = ", ".join(connection.ops.quote_name(field.column or "") for field in fields)
    statement = f'INSERT INTO "{model._meta.db_table}" ({names}) VALUES ({", ".join(["%s"] * len(fields))})'
    for batch in batches(rows, 2 * BATCH):
        values = [[store(row[name]) if name in row else default for name, store, default in columns] for row in batch]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(statement, values)
        progress.advance(len(batch))


def _storing(field: Field) -> Callable[[object], Any]:
    database = transaction.get_connection()
    return (
        (lambda value: value)
        if isinstance(field, AS_THEY_ARE)
        else lambda value: field.get_db_prep_save(value, database)
    )
