"""SQL compilers that order nulls and look inside JSON as SQLite does."""

from collections.abc import Sequence

from django.db.backends.postgresql import compiler  # type: ignore[attr-defined]
from django.db.models import JSONField, Lookup, OrderBy
from django.db.models.expressions import Col
from django.db.models.fields.json import KeyTransform


class LikeSQLite:
    _is_looking_inside = False

    def compile(self, node: object) -> tuple[str, Sequence[object]]:
        if isinstance(node, OrderBy):
            node = _with_null_as_least(node)
        was_looking_inside = self._is_looking_inside
        self._is_looking_inside |= isinstance(node, Lookup | KeyTransform)
        try:
            sql, params = super().compile(node)  # type: ignore[misc]
        finally:
            self._is_looking_inside = was_looking_inside
        is_json = isinstance(node, Col) and isinstance(node.target, JSONField)  # JSON is stored as text.
        return f"{sql}::jsonb" if is_json and was_looking_inside else sql, params


def _with_null_as_least(order: OrderBy) -> OrderBy:
    """Sort nulls as the least values. A column with no null is left alone, so that its index stays of use."""
    column = getattr(order.expression, "source", order.expression)
    if order.nulls_first or order.nulls_last or (isinstance(column, Col) and not column.target.null):
        return order
    nulls: dict[str, bool] = {"nulls_last" if order.descending else "nulls_first": True}
    return OrderBy(order.expression, order.descending, **nulls)


SQLCompiler, SQLInsertCompiler, SQLUpdateCompiler, SQLDeleteCompiler, SQLAggregateCompiler = (
    type(name, (LikeSQLite, getattr(compiler, name)), {})
    for name in (f"SQL{kind}Compiler" for kind in ("", "Insert", "Update", "Delete", "Aggregate"))
)
