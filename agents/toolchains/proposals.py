"""Reads a repository's files, and proposes its setup, checks, dev server and files to copy. Nothing is run."""

import os
import re
import shlex
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import PurePath

from django.utils.translation import gettext as _

from agents.toolchains.base import LINT, SETUP, TESTS, TYPES, Command, Toolchain
from agents.toolchains.dev_servers import DEV_SERVER, dev_servers
from agents.toolchains.files import ProjectFiles
from agents.toolchains.programs import pinned_node, usual_path, why_missing
from agents.toolchains.table import MAKEFILES, TOOLCHAINS
from tasks.errors import Invalid
from tasks.git import ask_git
from tasks.models.contents import MAX_PATHS

CHECK, COPY = "check", "copy"
MOST_FOLDERS, MOST_DEPTH = 6, 3
# A manifest in one of these belongs to no project that the repository is about.
NOT_PROJECTS = re.compile(
    r"(^|/)([._][^/]*|(examples?|samples?|demos?|docs?|documentation|website|tests?|e2e|testdata|fixtures?|templates?"
    r"|bench(marks?|es)?|perf[^/]*|fuzz(ing)?|vendor|third[-_]party|node_modules|playgrounds?|scripts|requirements))(/|$)",
    re.IGNORECASE,
)
WORTH_COPYING = (
    *(".env", ".env.local", ".env.development", ".env.development.local", ".env.test", ".env.test.local", ".dev.vars"),
    *("CLAUDE.local.md", "AGENTS.override.md", ".claude/settings.local.json", ".gemini/settings.json", ".gemini/.env"),
    *(".codex/config.toml", ".pi/settings.json", "opencode.json", "opencode.jsonc", ".mcp.json"),
    *(".npmrc", ".python-version", ".node-version", ".nvmrc", ".tool-versions", "mise.local.toml"),
)
MARKERS = (*MAKEFILES, *(pattern for row in TOOLCHAINS if row.language for pattern in row.inputs))


@dataclass
class Proposal:
    # setup, check, dev_server or copy.
    kind: str
    # A command, or the pattern of a file to copy.
    value: str
    # The file that it came from.
    source: str
    # For a check: tests, lint or types.
    purpose: str = ""
    # The project's folder. Blank is the top of the repository.
    folder: str = ""
    toolchain: str = ""
    # For a check: the commands to try if this one is no good, and the paths whose change calls for it.
    alternatives: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    # Why it would not be used.
    obstacle: str = ""


def propose(store: str, commit: str, checkout: str) -> tuple[list[Proposal], list[str]]:
    """Return the proposals, and a sentence on each part that was passed over. `checkout` has the user's own files."""
    files, notes = ProjectFiles.at_commit(store, commit), list[str]()
    submodules = re.findall(r"^\s*path\s*=\s*(.+)", files.text(".gitmodules"), re.MULTILINE)
    if empty := [each for each in submodules if each in files and not os.path.exists(f"{checkout}/{each}/.git")]:
        note = _(
            "Your checkout lacks the submodules %(paths)s, so worktrees do too. Run “git submodule update --init”."
        )
        notes.append(note % {"paths": ", ".join(empty[:5])})
    path = os.pathsep.join([*pinned_node(checkout), usual_path()])
    projects = _projects(files, path, notes)
    if len(projects) > MOST_FOLDERS:
        note = _("Only six projects are prepared. Add commands for the others yourself: %(folders)s.")
        notes.append(note % {"folders": ", ".join(list(projects)[MOST_FOLDERS:][:20])})
    proposals: list[Proposal] = []
    for folder, toolchains in list(projects.items())[:MOST_FOLDERS]:
        try:
            proposals += _of_folder(own := files.under(folder), toolchains, path, _paths(own, list(projects)))
        except Invalid as cause:
            notes.append(str(cause))
    folders = list(dict.fromkeys(["", *list(projects)[:MOST_FOLDERS]]))
    servers = [(folder, each) for folder in folders for each in dev_servers(files.under(folder))]
    for folder, server in servers[:1]:
        proposals.append(Proposal(DEV_SERVER, _inside(folder, server.text), os.path.join(folder, server.source)))
    return [*proposals, *_files_to_copy(checkout, folders)], list(dict.fromkeys(notes))


def _projects(files: ProjectFiles, path: str, notes: list[str]) -> dict[str, list[Toolchain]]:
    """The toolchains of each folder that is a project, the top one first."""
    shallow = (name.rpartition("/") for name in files.names if name.count("/") <= MOST_DEPTH)
    marked = {folder for folder, _slash, name in shallow if any(fnmatchcase(name, each) for each in MARKERS)}
    projects: dict[str, list[Toolchain]] = {}
    for folder in sorted({"", *marked}, key=lambda each: (bool(each), each.count("/"), each))[:200]:
        if NOT_PROJECTS.search(folder) or not folder.isprintable():
            continue
        above = [row for each, rows in projects.items() if not each or folder.startswith(f"{each}/") for row in rows]
        if rows := list(_toolchains(files.under(folder), above, path, notes)):
            projects[folder] = rows
    return projects


def _toolchains(files: ProjectFiles, above: list[Toolchain], path: str, notes: list[str]) -> Iterator[Toolchain]:
    by_language: dict[str, list[Toolchain]] = defaultdict(list)
    for row in TOOLCHAINS:
        try:
            by_language[row.language] += [row] * bool(row.recognise(files))
        except Invalid as cause:
            notes.append(str(cause))
    for language, rows in by_language.items():
        is_member = any(row.language == language or not language for row in above)
        if rows and (not is_member or files.first(*rows[0].lockfiles)):
            usable = (
                row for row in rows if (row is rows[0] or row.is_fallback) and shutil.which(row.program, path=path)
            )
            chosen = next(usable, rows[0])
            if chosen is not rows[0]:
                note = _("%(cause)s So %(name)s stands in for it, without the lockfile’s versions.")
                notes.append(note % {"cause": why_missing(rows[0].program), "name": chosen.name})
            yield chosen


def _of_folder(files: ProjectFiles, toolchains: list[Toolchain], path: str, paths: list[str]) -> list[Proposal]:
    folder, proposals = files.folder, list[Proposal]()
    for row in toolchains:
        obstacle = "" if shutil.which(row.program, path=path) else why_missing(row.program)
        commands = list(row.commands(files))
        for purpose in (SETUP, TESTS, LINT, TYPES):
            if not (found := [each for each in commands if each.purpose == purpose]):
                continue
            proposal = _setup(found[0], folder) if purpose == SETUP else _check(found, folder, paths)
            proposal.source, proposal.folder, proposal.obstacle = files.path(found[0].source), folder, obstacle
            proposal.toolchain = row.name if row.language else toolchains[0].name
            twin = next(
                (each for each in proposals if (each.kind, each.purpose) == (proposal.kind, proposal.purpose)), None
            )
            if row.language or not twin:
                proposals.append(proposal)
            elif purpose != SETUP:  # A Makefile mostly calls the same tools.
                twin.alternatives += [proposal.value, *proposal.alternatives]
    return proposals


def _setup(command: Command, folder: str) -> Proposal:
    in_one_line = " && ".join(command.text.splitlines())
    return Proposal(SETUP, f"({_inside(folder, in_one_line)})" if folder else command.text, "")


def _check(commands: list[Command], folder: str, paths: list[str]) -> Proposal:
    first, *others = dict.fromkeys(_inside(folder, each.text) for each in commands)
    return Proposal(CHECK, first, "", commands[0].purpose, alternatives=others, paths=paths)


def _paths(files: ProjectFiles, folders: list[str]) -> list[str]:
    """A project in a sub-folder may rest on any shared file, but not on another project unless its settings say so."""
    settings = [each for each in files.names if re.fullmatch(r"[^/]+\.(json|toml|mod|txt|[cm]?[jt]s)|Makefile", each)]
    texts = (files.text(each) for each in sorted(settings)[:30] if "lock" not in each)
    named = {os.path.normpath(files.path(each)) for text in texts for each in re.findall(r"\.\./[\w./@-]*\w", text)}
    needed = [PurePath(each) for each in (files.folder, *named)]
    others = (PurePath(each) for each in folders if each and files.folder)
    apart = (
        other
        for other in others
        if not any(other.is_relative_to(each) or each.is_relative_to(other) for each in needed)
    )
    return [f"!{each}/" for each in apart][:MAX_PATHS]


def _inside(folder: str, command: str) -> str:
    return f"cd {shlex.quote('./' * folder.startswith('-') + folder)} && {command}" if folder else command


def _files_to_copy(checkout: str, folders: list[str]) -> list[Proposal]:
    names = (os.path.join(folder, name) for folder in folders for name in WORTH_COPYING)
    there = "\0".join(name for name in names if os.path.isfile(os.path.join(checkout, name)))
    ignored = ask_git(checkout, "check-ignore", "-z", "--stdin", stdin=there).split("\0")[:-1] if there else []
    return [Proposal(COPY, "/" + re.sub(r"([*?\[\\])", r"\\\1", name), name) for name in ignored]
