"""Finds the projects in a repository, their toolchains, and which of them cannot affect each other."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePath

from django.utils.translation import gettext as _

from agents.toolchains.base import TESTS, Toolchain
from agents.toolchains.files import ProjectFiles
from agents.toolchains.programs import why_missing
from agents.toolchains.table import MAKEFILES, TOOLCHAINS
from tasks.lib.errors import Invalid

MOST_DEPTH, MOST_CANDIDATES = 3, 200
# A manifest in one of these belongs to no project that the repository is about.
NOT_PROJECTS = re.compile(
    r"(^|/)([._][^/]*|(examples?|samples?|demos?|docs?|documentation|website|tests?|e2e|testdata|fixtures?|templates?"
    r"|bench(marks?|es)?|perf(ormance)?([-_]test(s|ing))?|fuzz(ing)?|vendor|third[-_]party|node_modules|playgrounds?|scripts|requirements))(/|$)",
    re.IGNORECASE,
)
MARKERS = (*MAKEFILES, *(pattern for row in TOOLCHAINS if row.language for pattern in row.inputs))
SETTINGS = re.compile(r"[^/]+\.(json|toml|mod|txt|ini|cfg|ya?ml|[cm]?[jt]s)|Makefile")


@dataclass
class Project:
    files: ProjectFiles
    toolchains: list[Toolchain]

    @property
    def folder(self) -> str:
        return self.files.folder

    @property
    def languages(self) -> set[str]:
        return {row.language for row in self.toolchains if row.language}


def find_projects(files: ProjectFiles, path: str, notes: list[str]) -> list[Project]:
    """Return the projects, the top one first. `path` is the PATH; `notes` gets a sentence on each unreadable file."""
    shallow = (name.rpartition("/") for name in files.names if name.count("/") <= MOST_DEPTH)
    marked = {folder for folder, _slash, name in shallow if any(fnmatchcase(name, each) for each in MARKERS)}
    wanted = (each for each in {"", *marked} if each.isprintable() and not NOT_PROJECTS.search(each))
    projects: list[Project] = []
    for folder in sorted(wanted, key=lambda each: (bool(each), each.count("/"), each))[:MOST_CANDIDATES]:
        above = [each for each in projects if PurePath(folder).is_relative_to(each.folder)]
        if rows := list(_toolchains(own := files.under(folder), above, path, notes)):
            projects.append(Project(own, rows))
    return projects


def unrelated_to(project: Project, projects: list[Project]) -> list[str]:
    """Return the folders of the projects whose changes cannot break this one.

    A project can import another in its own language in more ways than any file shows. So those count as related,
    and so does whatever their settings name.
    """
    if not project.folder or not project.languages:
        return []
    kin = [each for each in projects if each.folder and (each.languages & project.languages or not each.languages)]
    needed = [PurePath(path) for each in kin for path in (each.folder, *_paths_named_in(each.files))]
    others = (PurePath(each.folder) for each in projects if each.folder)
    return [
        str(each)
        for each in others
        if not any(each.is_relative_to(path) or path.is_relative_to(each) for path in needed)
    ]


def _toolchains(files: ProjectFiles, above: list[Project], path: str, notes: list[str]) -> Iterator[Toolchain]:
    by_language: dict[str, list[Toolchain]] = defaultdict(list)
    for row in TOOLCHAINS:
        try:
            if row.recognise(files) and (by_language[row.language] or _stands_alone(files, row, above)):
                by_language[row.language].append(row)
        except Invalid as cause:
            notes.append(str(cause))
    for first, *others in filter(None, by_language.values()):
        usable = (
            row
            for row in (first, *(each for each in others if each.is_fallback))
            if shutil.which(row.program, path=path)
        )
        if (chosen := next(usable, first)) is not first:
            note = _("%(cause)s So %(name)s stands in for it, without the lockfile’s versions.")
            notes.append(note % {"cause": why_missing(first.program), "name": chosen.name})
        yield chosen


def _stands_alone(files: ProjectFiles, row: Toolchain, above: list[Project]) -> bool:
    """Return whether a folder is its own project. Inside another it needs a lockfile, or tests and no workspace."""
    if not row.language:
        return not above
    parents = [each for each in above if row.language in each.languages]
    if not parents or files.first(*row.lockfiles):
        return True
    is_member = any(
        own.has_workspace(each.files) for each in parents for own in each.toolchains if own.language == row.language
    )
    return not is_member and any(each.purpose == TESTS for each in row.commands(files))


def _paths_named_in(files: ProjectFiles) -> set[str]:
    texts = (files.text(each) for each in sorted(filter(SETTINGS.fullmatch, files.names))[:30] if "lock" not in each)
    return {os.path.normpath(files.path(each)) for text in texts for each in re.findall(r"\.\./[\w./@-]*\w", text)}
