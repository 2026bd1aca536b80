"""For a query that is asked many times a second. Building its SQL costs more than running it."""

from collections.abc import Callable
from typing import Any

from django.db import connection
from django.db.models import QuerySet

Rows = list[tuple[Any, ...]]


def prepared(values: QuerySet[Any, Any]) -> Callable[[], Rows]:
    """The rows of a `values_list`, as the driver gives them: no field converts them."""
    statement = values.query.sql_with_params()

    def rows() -> Rows:
        with connection.cursor() as cursor:
            return cursor.execute(*statement).fetchall()

    return rows
