"""Turning the names and paths that people type into ids."""

import argparse
import json
import os

from agentic_site.client.cli.output import say
from agentic_site.client.http import Api, Failure

# What a dot is parsed to where a task is expected. No typed text can equal it.
THIS_TASK = "\0this task"
MAX_FILE = 5_000_000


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


def task_here(api: Api) -> int | None:
    """Return the id of this run's task, else that of the worktree that we are in."""
    found = os.environ.get("AGENTIC_TASK_ID") or api.get("/here", path=here())["task_id"]
    return int(found) if found else None


def _this_task(api: Api) -> int:
    if found := task_here(api):
        return found
    raise Failure("A dot names a task only in its worktree or its run; give the task's id.")


def full_path(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def path_to_write(path: str) -> str:
    """Return the full path. A slash at its end stays, since it names a folder that may not be there yet."""
    return full_path(path) + "/" * path.endswith("/")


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


def repository_here(api: Api) -> int | None:
    return api.get("/here", path=here())["repository_id"]


def say_if_not_registered(repository_ids: object) -> None:
    """Warn that a task made in an unregistered checkout has no repository, so its agent gets an empty folder."""
    folder = here()
    while not repository_ids and folder != "/":
        if os.path.exists(os.path.join(folder, ".git")):
            say(f"The task has no repository. “agentic repository add” registers {folder}.")
            return
        folder = os.path.dirname(folder)


def file_text(path: str) -> str:
    """Return a file's text. The path "-" is standard input."""
    try:
        with open(0 if path == "-" else path, "rb") as file:
            content = file.read(MAX_FILE + 1)
        if len(content) > MAX_FILE:
            raise Failure(f"{path} is over 5 MB.")
        return content.decode(json.detect_encoding(content))
    except OSError as error:
        raise Failure(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Failure(f"Line {line} of {path} is not UTF-8; save the file as UTF-8.") from None
