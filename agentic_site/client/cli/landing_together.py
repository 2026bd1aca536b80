"""Lands several tasks, waits for all of them, and shows how each went."""

from agentic_site.client.cli.output import say, table
from agentic_site.client.cli.tree import Options
from agentic_site.client.http import Api, Failure, JsonObject

PATH = "/morning/landings"
show_progress = table("task_id", "state", "title", "message", whole=("message",))


def land_together(api: Api, options: Options, ids: list[int], body: JsonObject) -> list[JsonObject]:
    """Queue all, then wait. Those that were refused are tried again once others have landed, which may free them."""
    rows: dict[int, JsonObject] = {}
    while ids:
        queued = api.post(PATH, body | {"ids": ids})
        refused = [each["task_id"] for each in queued if each["state"] == "failed" and not each["landing_id"]]
        rows |= {each["task_id"]: each for each in queued}
        if options.no_wait:
            break
        rows = _wait(api, rows)
        ids = refused if any(rows[pk]["state"] == "done" for pk in ids) else []
    return _judged(options, list(rows.values()))


def outcomes(api: Api, options: Options, queued: list[JsonObject]) -> list[JsonObject]:
    """Wait for work that was sent on to land, and return how each went. Raise unless all of it landed."""
    rows = {each["task_id"]: each for each in queued}
    return _judged(options, list((rows if options.no_wait else _wait(api, rows)).values()))


def _wait(api: Api, rows: dict[int, JsonObject]) -> dict[int, JsonObject]:
    """Tell of each task's end until none is landing. One that still waits then has a blocker that is not coming."""
    for listed in api.watch(PATH):
        now = {each["task_id"]: each for each in listed}
        for pk, before in rows.items():
            rows[pk] = now.get(pk) or before | _if_gone(before)
            if rows[pk]["state"] != before["state"]:
                say(f"#{pk}: {rows[pk]['message']}")
        if all(each["state"] != "landing" for each in rows.values()):
            break
    return rows


def _if_gone(row: JsonObject) -> JsonObject:
    is_over = row["state"] in ("done", "failed")
    return {} if is_over else {"state": "failed", "message": "It was deleted, or reviewed again."}


def _judged(options: Options, rows: list[JsonObject]) -> list[JsonObject]:
    bad = ("failed",) if options.no_wait else ("failed", "waiting")
    if left := [f"#{each['task_id']}" for each in rows if each["state"] in bad]:
        raise Failure(f"{len(left)} of {len(rows)} did not land: {', '.join(left)}.", rows)
    return rows
