"""Turning the names and paths that people type into ids."""

import os

from agentic_site.cli.client import Api, Failure


def full_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def repository_id(api: Api, typed: str) -> int:
    return _id_of(api, "repository", "/repositories", typed)


def group_id(api: Api, typed: str) -> int:
    return _id_of(api, "group", "/groups", typed)


def _id_of(api: Api, kind: str, path: str, typed: str) -> int:
    if typed.isdecimal():
        return int(typed)
    rows, _more = api.rows(path)
    matches = [row["id"] for row in rows if row["name"].casefold() == typed.casefold()]
    matches = matches or [row["id"] for row in rows if row.get("path") == full_path(typed)]
    if not matches:
        raise Failure(f"There is no {kind} “{typed}”; “agentic {kind} list” shows the ones that there are.")
    if len(matches) > 1:
        raise Failure(f"More than one {kind} is named “{typed}”; give its id: {', '.join(map(str, matches))}.")
    return matches[0]
