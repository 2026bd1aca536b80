"""Docker or Podman: the image's programs, with the same folders at the same paths."""

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from agents.sandbox.choice import PODMAN, Choice
from agents.sandbox.view import Mode, Mount, View

# A container is no descendant of its client, so the guard cannot end it. This removes it however the client ends.
WITH_REMOVAL = """trap '"$1" rm --force "$0" >/dev/null 2>&1' EXIT
trap 'exit 143' TERM
exec 3<&0
"$@" <&3 &
wait $!"""
ISOLATION = ("--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--network", "host")
OF_THE_IMAGE = ("PATH", "SHELL")


def command(
    choice: Choice, program: str, view: View, cwd: str, names: Iterable[str], arguments: list[str]
) -> list[str]:
    """Return the command that starts the container. Variables go by `names`, as others can read a command line."""
    name = f"agentic-{uuid4().hex[:12]}"
    user = ["--userns", "keep-id"] if choice.kind == PODMAN else ["--user", f"{os.getuid()}:{os.getgid()}"]
    words = [program, "run", "--rm", "--interactive", "--init", "--name", name, *ISOLATION, *user, "--workdir", cwd]
    mounts = [each for each in view if each.mode != Mode.LINK or each.source.is_file()]
    # The folders above a mount would else be root's.
    empty = {each for mount in mounts for each in (mount.path, *mount.path.parents) if view.mode_at(each) == Mode.EMPTY}
    for folder in sorted(empty):
        words += ["--tmpfs", f"{folder}:exec,mode=1777"]
    words += [word for each in mounts if each.mode != Mode.EMPTY for word in ("--mount", _bind(each))]
    words += [word for each in names if each not in OF_THE_IMAGE for word in ("--env", each)]
    return ["/bin/sh", "-c", WITH_REMOVAL, name, *words, *choice.words, Path(arguments[0]).name, *arguments[1:]]


def _bind(mount: Mount) -> str:
    """Return a bind mount's option, which Docker and Podman read as a line of CSV."""
    fields = ["type=bind", f"source={mount.source}", f"target={mount.path}"]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(fields + ["readonly"] * (mount.mode != Mode.WRITE))
    return line.getvalue()
