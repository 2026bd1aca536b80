"""Reads a repository's files, and proposes its setup, checks, dev server and files to copy. Nothing is run."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.toolchains.base import LINT, SETUP, TESTS, TYPES, Command, Toolchain
from agents.toolchains.dev_servers import DEV_SERVER, dev_servers
from agents.toolchains.files import ProjectFiles
from agents.toolchains.programs import pinned_node, usual_path, why_missing
from agents.toolchains.projects import find_projects, unrelated_to
from agents.toolchains.python import django_folders
from tasks.lib.errors import Invalid
from tasks.lib.git import ask_git
from tasks.models.contents import MAX_PATHS

CHECK, COPY = "check", "copy"
MOST_PROJECTS = 6
WORTH_COPYING = (
    *(".env", ".env.local", ".env.development", ".env.development.local", ".env.test", ".env.test.local", ".dev.vars"),
    *("CLAUDE.local.md", "AGENTS.override.md", ".claude/settings.local.json", ".gemini/settings.json", ".gemini/.env"),
    *(".codex/config.toml", ".pi/settings.json", "opencode.json", "opencode.jsonc", ".mcp.json"),
    *(".npmrc", ".python-version", ".node-version", ".nvmrc", ".tool-versions", "mise.local.toml"),
)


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
    every = find_projects(files, path, notes)
    projects, others = every[:MOST_PROJECTS], every[MOST_PROJECTS:]
    if others:
        note = _("Only six projects are prepared. Add commands for the others yourself: %(folders)s.")
        notes.append(note % {"folders": ", ".join(each.folder for each in others[:20])})
    proposals: list[Proposal] = []
    for project in projects:
        try:
            paths = [f"!{each}/" for each in unrelated_to(project, every)][:MAX_PATHS]
            proposals += _of_folder(project.files, project.toolchains, path, paths)
        except Invalid as cause:
            notes.append(str(cause))
    folders = list(dict.fromkeys(["", *(each.folder for each in projects), *django_folders(files)]))
    servers = [(folder, each) for folder in folders for each in dev_servers(files.under(folder))]
    for folder, server in servers[:1]:
        proposals.append(Proposal(DEV_SERVER, _inside(folder, server.text), os.path.join(folder, server.source)))
    return [*proposals, *_files_to_copy(checkout, folders)], list(dict.fromkeys(notes))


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


def _inside(folder: str, command: str) -> str:
    return f"cd {shlex.quote('./' * folder.startswith('-') + folder)} && {command}" if folder else command


def _files_to_copy(checkout: str, folders: list[str]) -> list[Proposal]:
    names = (os.path.join(folder, name) for folder in folders for name in WORTH_COPYING)
    there = "\0".join(name for name in names if os.path.isfile(os.path.join(checkout, name)))
    ignored = ask_git(checkout, "check-ignore", "-z", "--stdin", stdin=there).split("\0")[:-1] if there else []
    return [Proposal(COPY, "/" + re.sub(r"([*?\[\\])", r"\\\1", name), name) for name in ignored]
