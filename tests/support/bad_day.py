"""A day of random work on the real server, with kills and disks that fill, held against three promises.

1. Every content that a worktree or the checkout held at the end of a step can be got back.
2. No Done task's landing is missing from its base.
3. No failure is reported as success, and a refusal or a failed landing changes nothing.
"""

import contextlib
import itertools
import random
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from tests.support.chaos import kill
from tests.support.disks import PAGE, mounted_disk
from tests.support.repositories import commit, git, make_repository, write
from tests.support.server import Server, eventually, script

STEPS_FOR_A_REPOSITORY = 40
# The last is ignored.
NAMES = ("app.py", "menu.txt", "prices.txt", "notes.txt", "hours.txt", ".env")
ACTIONS = {"turn": 6, "edit": 3, "land": 5, "revert": 2, "restore": 5, "remove": 2, "collect_garbage": 1}
# The user's own git and editor are not on trial.
BY_HAND = ("edit", "collect_garbage")
FAULTS = {"repository disk": 6, "data disk": 6, "worker": 6, "web": 3, "supervisor": 1}
IN_THE_WEB_PROCESS = ("restore", "remove")
LONGEST_FULL = 1.5


@dataclass
class Outcome:
    faults: Counter = field(default_factory=Counter)
    # By action and by how it ended.
    steps: Counter = field(default_factory=Counter)
    contents: int = 0
    problems: list = field(default_factory=list)


@contextlib.contextmanager
def bad_day(folder, seed):
    """The app on default settings, with its home on one disk and the repositories on another."""
    with mounted_disk(folder / "data") as data, mounted_disk(folder / "code") as code, Server(data.path) as server:
        server.log = folder / "server.log"
        server.with_defaults().start().add_scripted_agent(is_default=True, state_paths="~/scripted-sessions")
        yield BadDay(server, {"data disk": data, "repository disk": code}, seed)


def files_in(folder):
    found = (each for each in Path(folder).glob("*") if each.is_file() and each.name != ".git")
    return {each.name: each.read_bytes() for each in found}


class BadDay:
    def __init__(self, server, disks, seed):
        self.server, self.disks, self.draw, self.outcome = server, disks, random.Random(seed), Outcome()
        self._numbers = itertools.count(1)

    def go_on(self, faults):
        while self.outcome.faults.total() < faults:
            self._open_repository()
            for _step in range(STEPS_FOR_A_REPOSITORY):
                if self.outcome.faults.total() < faults:
                    self._step()
            self._get_everything_back()
            print(f"{self.outcome.faults.total()} of {faults} faults", *self.outcome.problems, sep="\n  ", flush=True)
        return self.outcome

    def turn(self, task):
        """An agent writes and deletes files, in its worktree or in the user's own checkout."""
        is_in_checkout = self.draw.random() < 0.25 or not self._has_worktree(task)
        folder = self.checkout if is_in_checkout else task["path"]
        *names, deleted = self.draw.sample(NAMES, 3)
        files = {name: self._content() for name in names}
        # No restore deletes an ignored file, such as one that this turn makes.
        undoable = {text.encode() for name, text in files.items() if name != ".env" or (folder / name).exists()}
        ending = self.draw.choice(["true", f"rm -f {deleted}", "git add --all && git commit -qm Turn"])
        prompt = script(*(["write", *each] for each in files.items()), ["shell", ending])
        place = {"cwd": str(folder)} if is_in_checkout else {}
        run = yield from self._job(
            f"/tasks/{task['id']}/runs", "runs", prompt=prompt, permissions="auto", new_session=True, **place
        )
        if run and run["before_checkpoint_id"]:
            self.turns.append((run["before_checkpoint_id"], folder, undoable))
        if is_done := bool(run) and run["status"] == "succeeded":
            self._expect(
                files_in(folder).items() >= {(name, text.encode()) for name, text in files.items()}, "its files"
            )
            with contextlib.suppress(AssertionError):  # A full disk puts it off.
                run = eventually(lambda: (found := self.server.run(run))["after_checkpoint_id"] and found, 20)
            self._expect(run["before_checkpoint_id"] and run["after_checkpoint_id"], "its checkpoints")
        return is_done

    def edit(self, task):
        """By hand. Only what git has is overwritten: any other loss would be the user's own doing."""
        folder = task["path"] if self._has_worktree(task) and self.draw.random() < 0.5 else self.checkout
        name = self.draw.choice(NAMES)
        if (folder / name).exists() and (name == ".env" or git(folder, "status", "--short", name)):
            name = f"mine-{next(self._numbers)}.txt"
        write(folder, {name: self._content()})
        if self.draw.random() < 0.6:
            commit(folder, {}, "By hand")
        yield lambda: None
        return True

    def land(self, task):
        if not self._has_worktree(task):
            return None
        work, tip = files_in(task["path"]), self._tip()
        own = git(task["path"], "diff", "--name-only", "--merge-base", "main").split() if work else []
        own += git(task["path"], "ls-files", "--others", "--exclude-standard").split() if work else []
        method = self.draw.choice(["squash", "merge", "rebase"])
        if is_done := (yield from self._move_base(f"/tasks/{task['id']}/land", method=method)):
            self._expect(all(self._on_base(name) == work.get(name) for name in own), "its work on the base")
            self.landings.append((is_done, task, tip, self._tip()))
        return bool(is_done)

    def revert(self, _task):
        if not self.landings:
            return None
        landing, _task, before, after = chosen = self.draw.choice(self.landings)
        if is_done := (yield from self._move_base(f"/landings/{landing['id']}/revert")):
            names = git(self.checkout, "diff", "--name-only", before, after).split()
            self._expect(all(self._on_base(each) == self._on_base(each, before) for each in names), "the old files")
            self.landings.remove(chosen)
        return bool(is_done)

    def restore(self, task):
        """To before a turn, or a removed worktree."""
        if not self._has_worktree(task):
            saved = self.server.get(f"/tasks/{task['id']}/checkpoints?limit=1000")
            checkpoint, folder, undone = next(each["id"] for each in saved if each["worktree_id"]), task["path"], set()
        elif self.turns:
            checkpoint, folder, undone = self.draw.choice(self.turns)
        else:
            return None
        before, everything = files_in(folder), self.draw.choice(["false", "false", "true"])
        response = yield lambda: self._ask("POST", f"/checkpoints/{checkpoint}/restore?all={everything}")
        if response is not None and response.is_success:
            left = [name for name, content in files_in(folder).items() if content in undone]
            self._expect(folder.is_dir() and not left, f"{left} undone by {response.json()['changes']}")
        elif response is not None:
            self._expect(files_in(folder) == before, f"no change after “{response.text[:200]}”")
        return response is not None and response.is_success

    def remove(self, task):
        if not self._has_worktree(task):
            return None
        response = yield lambda: self._ask("DELETE", f"/tasks/{task['id']}/worktrees/{task['worktree']}")
        if is_done := response is not None and response.is_success:
            self._expect(not self._has_worktree(task), "the worktree removed")
        return is_done

    def collect_garbage(self, _task):
        git(self.checkout, "reflog", "expire", "--expire=now", "--all")
        git(self.checkout, "gc", "--quiet", "--prune=now")
        yield lambda: None
        return True

    def _step(self):
        """An action gets ready, yields what it asks of the app, and is sent the answer once all is quiet."""
        self._name = name = self.draw.choices(list(ACTIONS), list(ACTIONS.values()))[0]
        action, self._fault = getattr(self, name)(self.draw.choice(self.tasks)), ""
        try:
            request = next(action)
            if name not in BY_HAND and self.draw.random() < 0.85:
                self._fault = self.draw.choices(list(FAULTS), list(FAULTS.values()))[0]
                self._fault = "web" if self._fault == "worker" and name in IN_THE_WEB_PROCESS else self._fault
            action.send(self._despite_the_fault(request))
        except StopIteration as end:
            self.outcome.steps[name, {True: "done", False: "failed", None: "skipped"}[end.value]] += 1
        for folder in self._folders():
            self.held |= {
                each: f"{folder / file} after {self._label}"
                for file, each in files_in(folder).items()
                if each not in self.held
            }
        for _landing, task, _before, after in self.landings:
            if self.server.get(f"/tasks/{task['id']}")["status"] == "done":
                self._expect(
                    after in git(self.checkout, "rev-list", "main"), f"task {task['id']}’s landing on the base"
                )

    def _despite_the_fault(self, request):
        delay, pages = self.draw.uniform(0, 0.15 if self._name in IN_THE_WEB_PROCESS else 0.7), self.draw.randrange(30)
        disk, is_at_once = self.disks.get(self._fault), self.draw.random() < 0.5
        with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as full:
            if disk and is_at_once:  # The write that takes it past these pages fails.
                full.enter_context(disk.full(pages * PAGE))
            answer = pool.submit(request)
            time.sleep(delay if self._fault else 0)
            if disk and not is_at_once:
                full.enter_context(disk.full())
            if disk:
                wait([answer], LONGEST_FULL)
                with contextlib.suppress(AssertionError):
                    eventually(self._is_quiet, LONGEST_FULL)
            if disk or (self._fault and self._kill(answer, random.Random(delay))):
                self.outcome.faults[self._fault] += 1
            else:
                self._fault = ""  # Its worker had nothing left to do.
            full.close()
            response = answer.result()
        eventually(self._is_quiet, 120)
        return response

    def _kill(self, answer, draw):
        """A worker is a victim only while it has a child, so that is waited for until the work is over."""
        while not kill(self.server, self._fault, draw):
            if answer.done() and self._is_quiet():
                return False
            time.sleep(0.02)
        return True

    def _job(self, path, kind, **body):
        """Start a run or a landing, and return it as it ended. Its answer may have been lost with the web process."""
        known = {each["id"] for each in self.server.get(f"/{kind}?limit=5")}
        yield lambda: self._ask("POST", path, **body)
        newest = self.server.get(f"/{kind}?limit=1")
        return self.server.get(f"/{kind}/{newest[0]['id']}") if newest and newest[0]["id"] not in known else None

    def _move_base(self, path, **body):
        tip, files, status = self._tip(), files_in(self.checkout), git(self.checkout, "status", "--short")
        landing = yield from self._job(path, "landings", **body)
        if not landing or landing["status"] != "succeeded":
            now = self._tip(), files_in(self.checkout), git(self.checkout, "status", "--short")
            self._expect(now == (tip, files, status), f"no change after “{landing and landing['error']}”")
            return None
        changed, now = git(self.checkout, "diff", "--name-only", tip, "main").split(), files_in(self.checkout)
        self._expect(
            self._tip() != tip and all(now.get(each) == self._on_base(each) for each in changed), "the new files"
        )
        self._expect(git(self.checkout, "status", "--short") == status, "the checkout’s other files as they were")
        return landing

    def _get_everything_back(self):
        """From the folders, from git's branches, and with `agentic checkpoint restore`."""
        self._name, self._fault = "the end", ""
        self.outcome.contents += len(self.held)
        listed = git(self.checkout, "rev-list", "--branches", "--objects", "--filter=object:type=blob")
        blobs = "".join(f"{line.split()[0]}\n" for line in listed.splitlines() if " " in line)
        in_git = subprocess.run(
            ["git", "cat-file", "--batch"], cwd=self.checkout, input=blobs.encode(), capture_output=True
        )
        lost = {each for each in self.held if b" blob %d\n%s\n" % (len(each), each) not in in_git.stdout}
        lost -= {each for folder in self._folders() for each in files_in(folder).values()}
        for task in self.tasks:
            for checkpoint in self.server.get(f"/tasks/{task['id']}/checkpoints?limit=1000"):
                lost -= set(self._files_of(checkpoint).values() if lost else ())
        self.outcome.problems += [f"lost: {self.held[each]}" for each in lost]

    def _files_of(self, checkpoint):
        self.server.http.post(f"/api/checkpoints/{checkpoint['id']}/restore?all=true")
        return files_in(checkpoint["path"])

    def _open_repository(self):
        self.checkout = make_repository(self.disks["repository disk"].path / f"shop {next(self._numbers)}")
        git(self.checkout, "config", "user.name", "Dev")
        git(self.checkout, "config", "user.email", "dev@example.com")
        repository = self.server.post("/repositories", path=str(self.checkout))
        self.held, self.turns, self.landings, self.tasks = {}, [], [], []
        for title in ("Fix the menu", "Fix the prices", "Fix the hours"):
            task = self.server.post("/tasks", title=title, repository_ids=[repository["id"]])
            worktree = self.server.post(f"/tasks/{task['id']}/worktrees")
            write(Path(worktree["path"]), {f"start-{task['id']}.txt": self._content()})
            self.tasks.append({"id": task["id"], "worktree": worktree["id"], "path": Path(worktree["path"])})

    def _ask(self, method, path, /, **body):
        """None if the answer was lost."""
        with contextlib.suppress(httpx.TransportError):
            return self.server.http.request(method, f"/api{path}", json=body if method == "POST" else None)

    def _is_quiet(self):
        runs, landings = self._ask("GET", "/runs?status=active"), self._ask("GET", "/landings?limit=1")
        if runs is None or landings is None or not (runs.is_success and landings.is_success):
            return False
        return not runs.json() and all(each["ended_at"] for each in landings.json())

    def _expect(self, holds, what):
        if not holds:
            self.outcome.problems.append(f"{self._label}: expected {what}")

    @property
    def _label(self):
        return f"step {self.outcome.steps.total()} ({self._name}, {self._fault or 'no fault'})"

    def _content(self):
        """One line that no other has, so that git merges no two. It fills up to five pages."""
        return f"{next(self._numbers)} {self.draw.randbytes(self.draw.randrange(1, 10_000)).hex()}\n"

    def _folders(self):
        return [self.checkout, *(each["path"] for each in self.tasks)]

    def _has_worktree(self, task):
        listed = self.server.get(f"/tasks/{task['id']}/worktrees")
        return any(each["id"] == task["worktree"] and each["status"] == "active" for each in listed)

    def _tip(self):
        return git(self.checkout, "rev-parse", "main")

    def _on_base(self, name, revision="main"):
        shown = subprocess.run(
            ["git", "cat-file", "blob", f"{revision}:{name}"], cwd=self.checkout, capture_output=True
        )
        return None if shown.returncode else shown.stdout
