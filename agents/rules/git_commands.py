"""Which git commands only read, or only record the agent's own work, and whether git would run a program for them."""

import os
import re
from pathlib import Path

from agents.rules.folder import Folder
from agents.rules.readers import MATCHING, Options
from tasks.lib.git import GITLINK, ask_git

SHOWING = (
    "stat shortstat numstat summary name-only name-status patch no-patch raw unified word-diff color no-color "
    "color-words cached staged check quiet exit-code diff-filter find-renames no-renames ignore-all-space "
    "ignore-space-change merge-base no-ext-diff relative oneline graph decorate no-decorate all branches tags remotes "
    "format pretty abbrev abbrev-commit date since until after before author grep max-count skip reverse follow merges "
    "no-merges first-parent left-right count"
)
HISTORY = Options("CMRabeinpqsuwz", "GLSU", SHOWING)
READING = {
    **dict.fromkeys(("diff", "log", "show", "shortlog", "rev-list"), HISTORY),
    "status": Options("bsvz", "u", "short branch porcelain untracked-files ignored long"),
    "blame": Options("CMelnpsw", "L", "date porcelain line-porcelain"),
    "grep": Options("EFGHILPWachilnopqvwz", "ABCem", f"{MATCHING} cached untracked name-only heading break"),
    "ls-files": Options("cdikmostuz", long="cached deleted modified others ignored stage exclude-standard directory"),
    "ls-tree": Options("dlrtz", long="name-only long full-tree"),
    "cat-file": Options("epst"),
    "rev-parse": Options("q", long="abbrev-ref short verify quiet show-toplevel git-dir is-inside-work-tree"),
    "merge-base": Options("a", long="is-ancestor fork-point"),
    "describe": Options(long="tags always long abbrev"),
    "check-ignore": Options("nqv"),
}
# With any other argument these would change something.
LISTING = re.compile(
    r"branch( (-[arv]+|--(all|list|remotes|show-current|merged|no-merged)))*|tag( -l| --list)?|remote"
    r"|(stash|worktree) list|reflog( -\d+)?"
)
RECORDING = {
    "add": Options("ANnuv", long="all update intent-to-add verbose"),
    "commit": Options("aqsv", "m", "all message quiet signoff allow-empty"),
}
# The settings that name a program which these commands may start. The work's `.gitattributes` can pick any of them.
PROGRAM_SETTING = re.compile(
    r"filter\..*\.(clean|smudge|process)|diff\.(external|.*\.(textconv|command))|core\.fsmonitor|hook\..*\.command"
    r"|trailer\..*\.(cmd|command)"
)
# These run nothing of the work's.
HARMLESS_VALUE = re.compile(r"""(true|false|(?:"?/[\w/.-]+/|")?(?P<program>git-lfs|git-crypt|difft)"?( [\w %-]*)?)?""")
ALWAYS_HOOKS = ("post-index-change",)
COMMIT_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("reference-transaction", "pre-auto-gc", *ALWAYS_HOOKS),
)


def is_known(verb: str) -> bool:
    return verb in READING


def files_named_by(verb: str, arguments: list[str], may_record: bool) -> list[str] | None:
    """Return the arguments that may name files, or None if the command may do more than read or record those."""
    if LISTING.fullmatch(" ".join([verb, *arguments])):
        return []
    if verb == "commit":  # Its messages are only text. Without one it would start an editor.
        rest, has_message = [], False
        words = iter(arguments)
        for each in words:
            if re.fullmatch(r"-[aqsv]*m|--message", each) and "--" not in rest:
                has_message = next(words, None) is not None
            else:
                rest.append(each)
        arguments, may_record = rest, may_record and has_message
    options = READING.get(verb) or (RECORDING.get(verb) if may_record else None)
    return options.values_in(arguments) if options else None


def is_own_repository(folder: Folder, cwd: Path) -> bool:
    """Return whether git finds the folder's own repository from `cwd`, and not one that an agent may have laid out."""
    below = [each for each in (cwd, *cwd.parents) if each.is_relative_to(folder.root) and each != folder.root]
    marks = [folder.root / "HEAD", *(each / name for each in below for name in (".git", "HEAD"))]
    return os.path.lexists(folder.root / ".git") and not any(map(os.path.lexists, marks))


def runs_nothing(folder: Folder, verb: str) -> bool:
    """Return whether git would start no hook, filter or other program here, nor in a repository inside."""
    pending = [folder.root]
    while pending:
        if not _starts_no_program(folder, top := pending.pop(), verb):
            return False
        listed = ask_git(top, "ls-files", "-z", "--stage", *(["-o", "--exclude-standard"] * (verb == "add")))
        entries = (each for each in listed.split("\0") if each.startswith(GITLINK) or each.endswith("/"))
        inner = (top / each.split("\t", 1)[-1] for each in entries)
        pending += [each for each in inner if os.path.lexists(each / ".git") and not each.is_symlink()]
    return True


def _starts_no_program(folder: Folder, top: Path, verb: str) -> bool:
    listed = ask_git(top, "config", "--list", "--show-origin", "-z", hooks=True).split("\0")
    settings = {}
    for origin, entry in zip(listed[::2], listed[1::2], strict=False):
        if origin.startswith("file:"):
            file = Path(os.path.realpath(top / origin.removeprefix("file:")))
            if file.is_relative_to(folder.root) and not file.is_relative_to(folder.root / ".git"):
                return False
            name, _line_break, settings[name] = entry.partition("\n")
    for value in (value for name, value in settings.items() if PROGRAM_SETTING.fullmatch(name)):
        if not (found := HARMLESS_VALUE.fullmatch(value)) or folder.has_program(found["program"] or "git", [top]):
            return False
    if verb == "commit" and settings.get("commit.gpgsign", "false").lower() not in ("false", "no", "off", "0"):
        return False
    hooks = [top / ask_git(top, "rev-parse", "--git-path", "hooks", hooks=True)]
    if (note := Path(folder.env.get("AGENTIC_HOOKS_NOTE", ""))).is_file():  # Our own `git` adds this setting.
        hooks.append(top / os.path.expanduser(note.read_text(errors="replace").partition("\n")[0]))
    names = COMMIT_HOOKS if verb == "commit" else ALWAYS_HOOKS
    return bool(settings) and not any(os.access(each / name, os.X_OK) for each in hooks for name in names)
