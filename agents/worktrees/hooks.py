"""Finds a repository's hooks. They are those of the user's own checkout, which a task's work cannot alter."""

import os
import re
from pathlib import Path

from agents.worktrees.layout import user_checkout
from tasks.lib.git import ask_git, git

# As Git LFS installs it: a test that it is there, and the call.
OF_LFS_ALONE = re.compile(r"#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs [a-z-]+ \"\$@\"\n*")

# What a hook needs to copy or link files into a new worktree. None of it runs a file.
PLAIN_WORDS = frozenset(
    {"[", "[[", "test", "true", "false", ":", "exit", "set", "echo", "printf", "cd", "pwd", "fi", "done", "esac", "for"}
    | {
        "cp",
        "ln",
        "mkdir",
        "touch",
        "cat",
        "head",
        "tail",
        "cut",
        "grep",
        "dirname",
        "basename",
        "realpath",
        "readlink",
    }
)
PLAIN_GIT = re.compile(r"git (rev-parse|worktree list|branch --show-current|symbolic-ref) ?")
BEFORE_A_COMMAND = re.compile(r"""^\s*((if|then|else|elif|do|!)(\s+|$)|(?!PATH=)\w+=[^\s]*\s*)*""")


def hooks_folder(store: str) -> str:
    asked = ("rev-parse", "--is-bare-repository", "--path-format=absolute", "--git-path", "hooks")
    is_bare, folder = git(store, *asked, hooks=True).split("\n", 1)
    if is_bare == "true" and (checkout := user_checkout(store)):  # `core.hooksPath` may be relative to a checkout.
        return git(checkout, *asked, hooks=True).split("\n", 1)[1]
    return folder


def hook_files(store: str) -> list[Path]:
    found = (each for each in Path(hooks_folder(store)).glob("*") if each.suffix != ".sample" and each.is_file())
    return [each for each in found if os.access(each, os.X_OK) and not _is_idle_shim(each)]


def may_run_the_work(hook: Path) -> bool:
    return not OF_LFS_ALONE.fullmatch(hook.read_text(errors="replace"))


def only_moves_files(hook: Path) -> bool:
    """Return whether the hook is a shell script that runs only plain tools such as `cp`. In doubt it is not."""
    text = hook.read_text(errors="replace")
    if not re.match(r"#!.*\b(ba|da|z)?sh\b|[^#]", text):
        return False
    # What follows a substitution belongs to the command around it.
    text, commands = re.sub(r"(?m)^\s*#.*|\d?>&\d", "", text), []
    while inner := re.search(r"\$\(([^()]*)\)", text):
        commands.append(inner[1])
        text = f"{text[: inner.start()]}$_{text[inner.end() :]}"
    pieces = (piece for each in (*commands, text) for piece in re.split(r"[;|&()`\n]", each))
    bare = filter(None, (BEFORE_A_COMMAND.sub("", piece).strip() for piece in pieces))
    return all(each.split()[0] in PLAIN_WORDS or PLAIN_GIT.match(each) for each in bare)


def has_hooks_in_config(store: str) -> bool:
    """Return whether git's config defines hooks, as a newer git allows."""
    return bool(ask_git(store, "config", "--get-regexp", r"^hook\..*\.command$", hooks=True))


def _is_idle_shim(hook: Path) -> bool:
    """Return whether this is one of husky's stubs, with no script of its name in the folder above to call."""
    is_of_husky = hook.parent.name == "_" and hook.with_name("h").exists()
    return is_of_husky and not (hook.parents[1] / hook.name).exists()
