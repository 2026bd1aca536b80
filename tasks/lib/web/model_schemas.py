"""Makes a `ModelSchema` describe a model's columns as the API serves and takes them."""

from types import NoneType
from typing import Any, get_args

from ninja import ModelSchema, Schema
from pydantic import create_model

from tasks.lib.web.api import Body


def as_stored(schema: type[ModelSchema]) -> type[Schema]:
    """Give each column its stored name and type. All are required in a response, and optional in a `Body`.

    On its own, ninja makes every blank field nullable, drops the `_id` of a foreign key, and checks lengths.
    Lengths are left to the services, so that every client gets the same sentence. Only the fields are kept.
    """
    base = Body if issubclass(schema, Body) else Schema
    columns = {each.name: each for each in schema.Meta.model._meta.concrete_fields}  # type: ignore[attr-defined]
    fields: dict[str, Any] = {}
    for name, info in schema.model_fields.items():
        if column := columns.get(name):
            options = get_args(info.annotation)
            annotation = options[0] if NoneType in options and not column.null else info.annotation
            fields[column.attname] = (annotation, column.get_default() if base is Body else ...)
        else:
            fields[name] = (info.annotation, info)
    return create_model(schema.__name__, __base__=base, __module__=schema.__module__, **fields)
