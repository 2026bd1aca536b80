"""Reads an agent's form as separate questions, and a person's words as the values that the form wants."""

import math
from typing import TypedDict

from django.utils.translation import gettext as _

from agents.acp.payloads import dicts_at, dig, text_at
from tasks.lib.errors import Invalid
from tasks.lib.json_types import Json, JsonObject
from tasks.lib.text import clip

MOST_CHOICES = 100
TYPES = ("string", "number", "integer", "boolean", "array")
YES, NO = ("", "yes", "y", "true"), ("no", "n", "false")


class Choice(TypedDict):
    label: str
    value: str
    description: str


class Field(TypedDict):
    """One question of a form. It is stored with its gate."""

    key: str
    type: str
    question: str
    about: str
    choices: list[Choice]
    # The form's field for an answer in the person's own words, if it has one beside the choices.
    words_key: str
    is_required: bool
    # The bounds of a number, of a text's length, or of how many choices are picked.
    least: float | None
    most: float | None


def fields_of(params: object) -> list[Field]:
    """Return the questions of an `elicitation/create`. Raise `Invalid` for a form that gates cannot ask."""
    schema, message = dig(params, "requestedSchema"), text_at(params, "message").strip()
    properties = found if isinstance(found := dig(schema, "properties"), dict) else {}
    required = found if isinstance(found := dig(schema, "required"), list) else []
    if any(dig(each, "_meta", "codex", "isSecret") for each in properties.values()):
        raise Invalid(_("it asks for a secret, and answers are stored"))
    if dig(params, "mode") != "form" or any(dig(each, "type") not in TYPES for each in properties.values()):
        raise Invalid(_("Agentic cannot show its form"))
    words_keys = {owner: key for key in properties if (owner := _owner_of(key, properties))}
    asked = {key: each for key, each in properties.items() if key not in words_keys.values()}
    fields: list[Field] = []
    for key, each in (asked or {"": {"type": "boolean"}}).items():  # A form with no field wants a yes or no.
        question, about = _wording(each, "" if fields else message, is_alone=len(asked) <= 1)
        field = Field(
            key=key,
            type=each["type"],
            question=clip(question or text_at(key), 4000),
            about=clip(about, 4000),
            choices=_choices(each),
            words_key=words_keys.get(key, ""),
            is_required=key in required or not asked,
            least=_bound(each, "minimum", "minLength", "minItems"),
            most=_bound(each, "maximum", "maxLength", "maxItems"),
        )
        fields.append(field)
    return fields


def content_of(field: Field, is_yes: bool, note: str) -> JsonObject | None:
    """Return what an answer adds to the form, or None if it declines the form. Raise `Invalid` if it does not fit."""
    key, words_key = field["key"], field["words_key"]
    if field["type"] == "boolean":
        if is_yes and note.lower() not in (*YES, *NO):
            raise Invalid(_("Answer yes or no."))
        is_true = is_yes and note.lower() in YES
        return {key: is_true} if key else {} if is_true else None
    if not is_yes:
        return {words_key: note} if note and words_key else None if field["is_required"] else {}
    if not note:
        raise Invalid(_("Pick or write an answer."))
    if not field["choices"]:
        return {key: _plain(field, note)}
    picked, words = _picks(field, note)
    if (words and not words_key) or (len(picked) > 1 and field["type"] != "array"):
        raise Invalid(_("Pick from: %(choices)s.") % {"choices": ", ".join(each["label"] for each in field["choices"])})
    content: JsonObject = {words_key: words} if words else {}
    if picked and field["type"] == "array":
        _require_within(field, len(picked), _("Pick at least %(bound)s."), _("Pick at most %(bound)s."))
        content[key] = picked
    elif picked:
        content[key] = picked[0]
    return content


def _wording(schema: Json, message: str, is_alone: bool) -> tuple[str, str]:
    """Return a field's question, and what else is said about it. Agents differ in where they put the question."""
    texts = [text_at(schema, name).strip() for name in ("title", "description")]
    candidates = list(filter(None, [message if is_alone else "", *texts]))
    question = max(candidates, key=lambda text: text.endswith(("?", "\N{FULLWIDTH QUESTION MARK}")), default="")
    return question, "\n".join(dict.fromkeys(text for text in (message, *texts) if text and text != question))


def _owner_of(key: str, properties: JsonObject) -> str:
    """Return the question to which this field adds the person's own words, as Claude and Codex mark that."""
    owner = text_at(properties[key], "_meta", "codex", "questionId") or key.removesuffix("_custom")
    is_text = properties[key]["type"] == "string" and not _choices(properties[key])
    return owner if owner != key and is_text and _choices(properties.get(owner)) else ""


def _choices(schema: Json) -> list[Choice]:
    schema = dig(schema, "items") or schema
    plain = found if isinstance(found := dig(schema, "enum"), list) else []
    options = [*dicts_at(schema, "oneOf"), *dicts_at(schema, "anyOf"), *({"const": each} for each in plain)]
    return [
        Choice(
            label=" ".join((text_at(each, "title") or value).split())[:500],
            value=value,
            description=clip(text_at(each, "description"), 1000),
        )
        for each in options[:MOST_CHOICES]
        if (value := text_at(each, "const"))
    ]


def _bound(schema: Json, *names: str) -> float | None:
    bounds = (dig(schema, name) for name in names)
    return next((each for each in bounds if isinstance(each, int | float) and abs(each) < 2**53), None)


def _picks(field: Field, note: str) -> tuple[list[str], str]:
    """Split an answer into the choices that its first lines name, and the words after them."""
    values = {each["value"].casefold(): each["value"] for each in field["choices"]}
    values |= {each["label"].casefold(): each["value"] for each in field["choices"]}
    lines, picked = note.splitlines(), list[str]()
    while lines and (field["type"] == "array" or not picked):
        line = lines[0].strip().casefold()
        names = [line] if line in values else [each.strip() for each in line.split(",")]
        if not all(name in values for name in names):
            break
        picked += [values[name] for name in names]
        del lines[0]
    return list(dict.fromkeys(picked)), "\n".join(lines).strip()


def _plain(field: Field, note: str) -> Json:
    if field["type"] == "array":
        return note.splitlines()
    if field["type"] == "string":
        too_short, too_long = _("Write at least %(bound)s characters."), _("Write at most %(bound)s characters.")
        _require_within(field, len(note), too_short, too_long)
        return note
    try:
        number = float(note)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (field["type"] == "integer" and not number.is_integer()):
        raise Invalid(_("Answer with a whole number.") if field["type"] == "integer" else _("Answer with a number."))
    _require_within(field, number, _("Answer with %(bound)s or more."), _("Answer with %(bound)s or less."))
    return int(number) if number.is_integer() else number


def _require_within(field: Field, amount: float, too_low: str, too_high: str) -> None:
    if field["least"] is not None and amount < field["least"]:
        raise Invalid(too_low % {"bound": field["least"]})
    if field["most"] is not None and amount > field["most"]:
        raise Invalid(too_high % {"bound": field["most"]})
