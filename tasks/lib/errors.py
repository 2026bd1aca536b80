"""The errors that a broken rule raises. Each has a sentence that pages, the API and the CLI show as it is."""

from typing import TypeVar

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import OperationalError
from django.db.models import Model, QuerySet
from django.utils.text import capfirst
from django.utils.translation import gettext as _

M = TypeVar("M", bound=Model)


class Refused(Exception):
    """An error for a request that makes sense, but not in the present state."""

    status = 409


class Outdated(Refused):
    """An error for an edit of a text that has changed since the editor read it."""

    status = 412


class Invalid(Refused):
    status = 400


class Forbidden(Refused):
    status = 403


class NotFound(Refused):
    status = 404


class DatabaseLocked(Refused, OperationalError):
    """An error for a write that has waited too long for another to let go of SQLite."""

    status = 503


def find(source: type[M] | QuerySet[M], pk: object) -> M:
    """Return the row with that key, or raise `NotFound`."""
    rows = source if isinstance(source, QuerySet) else source._default_manager.all()
    try:
        return rows.get(pk=pk)
    except (rows.model.DoesNotExist, ValueError):  # type: ignore[attr-defined]
        raise NotFound(
            _("There is no %(kind)s %(id)s; list them to find the right id.")
            % {"kind": rows.model._meta.verbose_name, "id": pk}
        ) from None


def validate(row: Model, exclude: list[str] | None = None) -> None:
    """Apply the model's own field rules, and raise `Invalid` for the first that is broken."""
    try:
        row.full_clean(exclude, validate_constraints=False)
    except ValidationError as error:
        raise Invalid(explain(error)) from None


def explain(error: ValidationError) -> str:
    field, messages = next(iter(error.message_dict.items()))
    return messages[0] if field == NON_FIELD_ERRORS else f"{capfirst(field.replace('_', ' '))}: {messages[0]}"
