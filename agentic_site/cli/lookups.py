"""Turning the names and paths that people type into ids."""

import argparse
import os

from agentic_site.cli.client import Api, Failure

# What a dot is parsed to where a task is expected. No typed text can equal it.
THIS_TASK = "\0this task"


def here() -> str:
    try:
        return os.getcwd().encode(errors="replace").decode()
    except OSError:
        return "/"


def resolve_this_task(api: Api, options: argparse.Namespace) -> None:
    for name, value in vars(options).items():
        if value == THIS_TASK:
            setattr(options, name, _this_task(api))
        elif isinstance(value, list) and THIS_TASK in value:
            setattr(options, name, [_this_task(api) if each == THIS_TASK else each for each in value])


def _this_task(api: Api) -> int:
    if found := os.environ.get("AGENTIC_TASK_ID") or api.get("/here", path=here())["task_id"]:
        return int(found)
    raise Failure("A dot names a task only in its worktree or its run; give the task's id.")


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
