"""For a query that is asked many times a second. Building its SQL costs more than running it."""

from collections.abc import Callable
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.db.models.sql import UpdateQuery

Rows = list[tuple[Any, ...]]


def prepared(values: QuerySet[Any, Any]) -> Callable[[], Rows]:
    """The rows of a `values_list`, as the driver gives them: no field converts them."""
    statement = values.query.sql_with_params()

    def rows() -> Rows:
        with connection.cursor() as cursor:
            return cursor.execute(*statement).fetchall()

    return rows


def prepared_update(rows: QuerySet[Any], *names: str) -> Callable[..., int]:
    """Takes a value for each of these fields, and returns how many rows it has changed."""
    query: Any = rows.query.chain(UpdateQuery)
    query.add_update_values(dict.fromkeys(names, RawSQL("%s", [None])))
    sql, params = query.get_compiler(rows.db).as_sql()
    fields = [rows.model._meta.get_field(name) for name in names]

    def update(*values: object) -> int:
        stored = [field.get_db_prep_save(value, connection) for field, value in zip(fields, values, strict=True)]
        with connection.cursor() as cursor:
            cursor.execute(sql, [*stored, *params[len(names) :]])
            return cursor.rowcount

    return update
