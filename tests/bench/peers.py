"""Backlog.md and Taskwarrior, each filled by writing its own files, on a scratch home."""

import os
import shutil
import subprocess

from tests.bench.dataset import CRITERIA, DESCRIPTION, RARE_WORD
from tests.support.repositories import commit, git

HOW_TO_GET = "needs Taskwarrior 2.x (apt install taskwarrior) and Backlog.md (make peers)"
CREATED = 1767603600


def environment(folder):
    return {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8", "NO_COLOR": "1", "DO_NOT_TRACK": "1"}


def program(name):
    path = shutil.which(name)
    assert path, HOW_TO_GET
    return path


def backlog(folder, rows, shown):
    """Returns its commands, by what they do."""
    git(folder, "init")
    run = [program("backlog")]
    for words in ("init bench --defaults --integration-mode none", "config set remoteOperations false"):
        subprocess.run([*run, *words.split()], cwd=folder, env=environment(folder), check=True, capture_output=True)
    for each in rows:
        head = {
            "id": f"TASK-{each.number}",
            "title": each.title,
            "status": "Done" if each.is_done else "To Do",
            "assignee": "[]",
            "created_date": "'2026-01-05 09:00'",
            "labels": "[]",
            "dependencies": f"[{', '.join(f'TASK-{pk}' for pk in each.blockers)}]",
            "priority": each.priority,
            "ordinal": each.number * 1000,
        }
        lines = ["---", *(f"{key}: {value}" for key, value in head.items()), "---", "", "## Description", ""]
        lines += ["<!-- SECTION:DESCRIPTION:BEGIN -->", DESCRIPTION, "<!-- SECTION:DESCRIPTION:END -->", ""]
        boxes = [f"- [ ] #{number} {text}" for number, text in enumerate(CRITERIA, 1)]
        lines += ["## Acceptance Criteria", "<!-- AC:BEGIN -->", *boxes, "<!-- AC:END -->", ""]
        (folder / "backlog/tasks" / f"task-{each.number} - {each.title.replace(' ', '-')}.md").write_text(
            "\n".join(lines)
        )
    git(folder, "config", "gc.auto", "0")
    commit(folder, {})
    return {
        "get": [*run, "task", "view", str(shown.number), "--plain"],
        "ready": [*run, "task", "list", "--ready", "--plain"],
        "search": [*run, "search", RARE_WORD, "--plain"],
        "list": [*run, "task", "list", "--plain"],
        "create": [*run, "task", "create", "Implement one more", "-d", DESCRIPTION],
    }


def taskwarrior(folder, rows, shown):
    run = [program("task")]
    (folder / ".taskrc").write_text(
        f"data.location={folder}\nconfirmation=off\nnews.version=2.6.0\ndefaultwidth=160\nverbose=new-id\n"
    )
    with (folder / "pending.data").open("w") as pending, (folder / "completed.data").open("w") as completed:
        for each in rows:
            blockers = [str(rows[pk - 1].key) for pk in each.blockers]
            facts = {
                "uuid": each.key,
                "description": each.title,
                "priority": each.priority[0].upper(),
                "entry": CREATED,
            }
            facts |= {"status": "completed", "end": CREATED + 86400} if each.is_done else {"status": "pending"}
            facts |= {"depends": ",".join(blockers), **{f"dep_{key}": "x" for key in blockers}} if blockers else {}
            facts[f"annotation_{CREATED}"] = DESCRIPTION
            line = " ".join(f'{name}:"{facts[name]}"' for name in sorted(facts))
            print(f"[{line}]", file=completed if each.is_done else pending)
    return {
        "get": [*run, str(shown.key), "info"],
        "ready": [*run, "ready"],
        "search": [*run, f"/{RARE_WORD}/", "all"],
        "list": [*run, "list"],
        "create": [*run, "add", "Implement one more"],
    }
