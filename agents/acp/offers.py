"""Reads the models, modes, efforts and commands that an agent offers, whichever way it lists them."""

from agents.acp.payloads import dicts_at, text_at
from tasks.lib.json_types import JsonObject

MOST_CHOICES = 1000
# The older way to list each: where, the list, an entry's id, and the current one.
LISTS = {
    "model": ("models", "availableModels", "modelId", "currentModelId"),
    "mode": ("modes", "availableModes", "id", "currentModeId"),
}
# The category of the config option that sets the reasoning effort.
EFFORT = "thought_level"


def config_option(session: object, kind: str) -> JsonObject | None:
    options = dicts_at(session, "configOptions")
    return next((each for key in ("id", "category") for each in options if each.get(key) == kind), None)


def current(session: object, kind: str) -> str:
    value = text_at(config_option(session, kind), "currentValue")
    if not value and kind in LISTS:
        where, _entries, _key, chosen = LISTS[kind]
        value = text_at(session, where, chosen)
    return value[:200]


def choices(session: object, kind: str) -> list[dict[str, str]]:
    key, found = "value", []
    if option := config_option(session, kind):
        found = [each for group in dicts_at(option, "options") for each in dicts_at(group, "options") or [group]]
    elif kind in LISTS:
        where, entries, key, _chosen = LISTS[kind]
        found = dicts_at(session, where, entries)
    return [
        {"value": value, "name": text_at(each, "name")[:200] or value}
        for each in found[:MOST_CHOICES]
        if (value := text_at(each, key)[:200])
    ]


def commands(update: object) -> list[dict[str, str]]:
    return [
        {"name": name, "description": text_at(each, "description")[:200]}
        for each in dicts_at(update, "availableCommands")[:MOST_CHOICES]
        if (name := text_at(each, "name")[:100])
    ]
