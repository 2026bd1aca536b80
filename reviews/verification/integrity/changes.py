"""Sorts the files that work changes: those that a person must accept, and those that only add to the tests."""

import hashlib
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property

from django.utils.translation import gettext as _

from agents.toolchains.files import MAX_FILE, ProjectFiles
from agents.worktrees.setup_state import TOOL_CACHES
from reviews.diffs import file_names
from reviews.diffs.blobs import read_blobs
from reviews.verification.integrity import additions, manifests
from reviews.verification.integrity.command_tracer import CommandTrace, folders_of
from reviews.verification.integrity.edits import FILE, PROGRAM, Edit, Version, edits_between
from tasks.lib.git import run_git
from tasks.lib.text import storable

# Lines of source that end a run as if it had passed, or choose its runner.
ENDS_THE_RUN = re.compile(
    r"(?m)^.*\b(os\._exit\(0\)|process\.reallyExit\().*|^((sys\.|process\.)?exit\(0?\)"
    r"|raise SystemExit(\(0?\))?;?$|TEST_RUNNER\b).*"
)
SILENCES_A_FILE = re.compile(
    r"(?m)^\s*(# *(ruff|flake8): *noqa|# *mypy: *ignore-errors|# *type: *ignore|# *pylint: *skip-file"
    r"|# *pyright: *basic"
    r"|// *@ts-nocheck|/\* *eslint-disable *\*/|// *biome-ignore-all|#!\[allow\((warnings|clippy::all)).*"
)
# In a runner's settings: the modules that it loads before the tests.
PRELOADS = re.compile(
    r"""\b(?:setupFiles\w*|globalSetup|require|preload|pytest_plugins)["']?\s*[:=]\s*(\[[^]]*\]|\S+)|\s-p +(\S+)"""
)
WORD = re.compile(r"\w+(?:-\w+)*")
DEFINITION = re.compile(
    r"(?m)^(?:(?:export|async|pub) )*(?:(?:def|class|function|func|fn|type|const|let|var) |exports\.|(?=\w+ = ))(\w+)"
)
COMPILED = re.compile(r"[\w./-]+\.(?:o|c|cc|cpp|h|hpp)\b")


@dataclass(frozen=True)
class CheckChange:
    """Something in the work that could make its checks say less than they did. Only a person lets it land."""

    # A file, or the command of a check.
    path: str
    reason: str
    patch: str
    # An acceptance holds for this, which any other lines would change.
    key: str
    # What it changes, if that defines a check.
    edit: Edit | None = None


def key_of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


class Inspection:
    """The differences between two trees of a repository, sorted by what they mean for some commands."""

    def __init__(self, store: str, base: str, work: str, commands: Collection[str]) -> None:
        self.store, self.base, self.work, self.commands = store, base, work, commands
        self.changes: list[CheckChange] = []
        # These only add to what defines the checks.
        self.additions: list[Edit] = []
        self.edits = edits = edits_between(store, base, work) if commands else []
        sides = (side for edit in edits for side in (edit.old, edit.new) if side.is_file)
        self._blobs = read_blobs(store, [side.blob for side in sides], MAX_FILE)
        self._new_stems = {
            os.path.splitext(os.path.basename(each.new.path))[0] for each in edits if not each.old.exists
        }
        for edit in edits:
            self._sort(edit)

    @cached_property
    def before(self) -> CommandTrace:
        return CommandTrace(ProjectFiles.at_commit(self.store, self.base), self.commands)

    @cached_property
    def after(self) -> CommandTrace:
        return CommandTrace(ProjectFiles.at_commit(self.store, self.work), self.commands)

    def undone(self, changes: Collection[CheckChange] = ()) -> list[Edit]:
        """List the edits that a run with the base's copies leaves out: the additions, and `changes`.

        The other changes stay, and so do the additions that they need: new data, and code that they name.
        """
        edits = [each.edit for each in changes if each.edit]
        if not (staying := [each.edit for each in self.changes if each.edit and each not in changes]):
            return edits + self.additions
        undone = [each for each in self.additions if file_names.CODE.search(each.new.path) and self._text(each.new)]
        while staying:
            used = {word for each in staying for word in self._gained(each, WORD)}
            staying = [each for each in undone if not used.isdisjoint(self._offered_by(each))]
            undone = [each for each in undone if each not in staying]
        return edits + undone

    def _offered_by(self, edit: Edit) -> set[str]:
        """Return the names by which other files can use what an edit adds."""
        stem = os.path.basename(edit.new.path).partition(".")[0]
        return self._gained(edit, DEFINITION) | (set() if edit.old.exists else {stem})

    def _gained(self, edit: Edit, pattern: re.Pattern[str]) -> set[str]:
        return set(pattern.findall(self._text(edit.new) or "")) - set(pattern.findall(self._text(edit.old) or ""))

    def _sort(self, edit: Edit) -> None:
        old, new = edit.old, edit.new
        if not old.exists and not TOOL_CACHES.isdisjoint(new.path.split("/")):
            # Python runs a compiled file with this flag without a look at its source.
            if new.path.endswith(".pyc") and self._blobs.get(new.blob, b"")[4:5] == b"\1":
                self._note(edit, _("It could stand in for a program that a check runs"))
        elif (
            reason := self._shadows(edit)
            or self._alters_what_is_run(edit)
            or self._alters_settings(edit)
            or self._alters_a_test(edit)
        ):
            self._note(edit, reason)
        elif reason := self._alters_in_source(edit):
            self._note(edit, reason, is_source=True)
        elif self._is_test(edit) or (old.exists and old.path in self.before.parts and self._is_only_added_to(edit)):
            self.additions.append(edit)

    def _shadows(self, edit: Edit) -> str:
        path, is_new = edit.new.path, not edit.old.exists or edit.old.path != edit.new.path
        is_installed = file_names.INSTALLED.search(path) or (path.endswith(".pth") and self._text(edit.new))
        if is_installed and not file_names.is_test(re.split(r"node_modules|venv", path)[0]):
            return _("It could stand in for a program that a check runs")
        is_python = any(re.match("py|uv$|poetry$|tox$", each) for each in self.before.words)
        modules = self.before.modules & (file_names.RUNNERS | file_names.LINTERS)
        if is_new and (
            (is_python and file_names.shadows_a_module(path, self.before.folders, modules))
            or (
                edit.new.mode != FILE
                and os.path.basename(path) in self.before.programs
                and path not in self.after.parts
            )
        ):
            return _("It could stand in for a program that a check runs")
        return ""

    def _alters_what_is_run(self, edit: Edit) -> str:
        old, new = edit.old, edit.new
        is_new_test = (
            not old.exists and file_names.is_test(new.path) and not new.path.lower().endswith(("makefile", ".mk"))
        )
        is_new_package = os.path.basename(new.path) == "package.json" and self._is_in_a_new_folder(edit)
        if file_names.holds_cases(new.path) or is_new_test or is_new_package:
            return ""
        before, after = self.before.parts.get(old.path, []), self.after.parts.get(new.path, [])
        is_moved = old.exists and (old.path, old.mode) != (new.path, new.mode)
        is_changed = (
            ((before or after) and (is_moved or None in (self._text(old), self._text(new))))
            or _tidy(before) != _tidy(map(self._without_new_source, after))
            or (not old.exists and any(map(self._makes_a_target, folders_of([new.path]))))
        )
        return _("It changes what a check runs") if is_changed else ""

    def _alters_settings(self, edit: Edit) -> str:
        old, new = edit.old, edit.new
        if self._is_in_a_new_folder(edit):  # A new package may have settings of its own.
            return ""
        before, after = self._text(old), self._text(new)
        is_changed = any(self._configuration.search(each.path) or each.path in self._preloaded for each in (old, new))
        if name := next(filter(manifests.is_manifest, map(os.path.basename, (old.path, new.path))), ""):
            # Even an empty pytest.ini takes the place of the settings in other files.
            is_changed &= old.exists != new.exists
            is_changed |= before is None or after is None or old.path != new.path
            is_changed |= manifests.is_loosened(name, before or "", after or "", self.before.words)
        is_changed |= os.path.basename(new.path) == ".gitignore" and self._hides_source(edit)
        # A go.mod takes its folder out of `./...`.
        is_changed |= new.path.endswith("/go.mod") and not old.exists
        return _("It changes the settings of a check’s tool") if is_changed else ""

    def _hides_source(self, edit: Edit) -> bool:
        """Return whether a .gitignore gains source files, which some linters then skip even if git tracks them."""
        if self.before.words.isdisjoint({"ruff", "black", "biome", "prettier", "oxlint"}):
            return False
        patterns = [each.strip("/ ").removeprefix("**/") for each in self._gained(edit, re.compile(r"(?m)^[^#!\n].*"))]
        hidden = re.compile(
            "|".join(translate(f"*/{each}{rest}") for each in patterns for rest in ("", "/*")) or "(?!)"
        )
        return any(hidden.match(f"/{each}") for each in self.after.files.names if file_names.CODE.search(each))

    def _is_in_a_new_folder(self, edit: Edit) -> bool:
        folder = os.path.dirname(edit.new.path)
        return not edit.old.exists and folder not in self._old_folders and folder not in self.before.folders

    def _alters_a_test(self, edit: Edit) -> str:
        old, new = edit.old, edit.new
        if not self._is_test(edit):
            return ""
        if not new.exists:
            return _("It removes a test, or a file that tests use")
        if not old.exists:
            is_harmless = new.is_file and additions.is_harmless(new.path, self._text(new) or "")
            return "" if is_harmless else _("It could switch tests off, or change what they see")
        if old.path != new.path:
            return _("It renames a test, or a file that tests use")
        before, after = self._text(old), self._text(new)
        is_kept = before is not None and after is not None and (old.mode == new.mode or new.mode == PROGRAM)
        if is_kept and additions.only_adds(new.path, before or "", after or ""):
            return ""
        return (
            _("It changes a test") if file_names.CODE.search(new.path) else _("It changes what a test reads or expects")
        )

    def _alters_in_source(self, edit: Edit) -> str:
        old, new = self._text(edit.old) or "", self._text(edit.new) or ""

        def gains(pattern: re.Pattern[str]) -> bool:
            return len(pattern.findall(new)) > len(pattern.findall(old))

        if not additions.keeps_inline_tests(edit.old.path, old, new, ">>>" in old and self._has_doctests):
            return _("It changes a test")
        if edit.old.exists and edit.new.path.endswith((".py", "js", "ts")) and gains(ENDS_THE_RUN):
            return _("It could end a check early, as if that had passed")
        if file_names.CODE.search(edit.new.path) and gains(SILENCES_A_FILE) and self.before.words & file_names.LINTERS:
            return _("It switches a check off for a whole file")
        return ""

    def _is_test(self, edit: Edit) -> bool:
        old, new = edit.old, edit.new
        is_by_content = file_names.CODE.search(old.path) and additions.HAS_CASES.search(self._text(old) or "")
        return file_names.is_test(old.path) or file_names.is_test(new.path) or bool(is_by_content)

    def _is_only_added_to(self, edit: Edit) -> bool:
        """Return whether a Makefile or a script keeps every part that the checks run, and is no manifest."""
        is_same = _tidy(self.before.parts[edit.old.path]) == _tidy(self.after.parts.get(edit.new.path, []))
        return is_same and not manifests.is_manifest(os.path.basename(edit.old.path))

    def _makes_a_target(self, folder: str) -> bool:
        return folder in self.after.parts and folder not in self.before.parts

    def _without_new_source(self, part: str) -> str:
        """Remove the work's new files from a Makefile's list of files to compile, which may gain those."""
        return COMPILED.sub(lambda name: "" if self._is_new_source(name[0]) else name[0], part)

    def _is_new_source(self, path: str) -> bool:
        return os.path.splitext(os.path.basename(path))[0] in self._new_stems and path not in self._old_parts

    def _note(self, edit: Edit, reason: str, is_source: bool = False) -> None:
        old, new = edit.old, edit.new
        patch = self.patch_of(edit)
        # With its context, so that accepted lines cannot be moved to another test.
        key = key_of(self.store, old.path, new.path, new.mode, re.sub(r"(?m)^@@.*", "@@", patch))
        path = new.path if old.path == new.path else f"{old.path} → {new.path}"
        self.changes.append(CheckChange(storable(path), reason, storable(patch), key, None if is_source else edit))

    def patch_of(self, edit: Edit) -> str:
        old, new = edit.old, edit.new
        lines = [f"mode {old.mode} → {new.mode}"] * (old.exists and new.exists and old.mode != new.mode)
        before, after = self._text(old), self._text(new)
        if before is None or after is None:
            lines.append(f"{_('It is a link, a binary file or over 2 MB')}: {old.blob[:12]} → {new.blob[:12]}")
        elif old.exists and new.exists:
            options = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--unified=3")
            output = os.fsdecode(run_git(self.store, "diff", *options, old.blob, new.blob).stdout)
            lines += re.findall(r"(?ms)^@@.*[^\n]", output)
        else:
            lines += [f"-{line}" for line in before.splitlines()] + [f"+{line}" for line in after.splitlines()]
        return "\n".join(lines)

    def _text(self, version: Version) -> str | None:
        """Return a version's text: empty if it is absent, and None if it is no text or too large."""
        content = self._blobs.get(version.blob) if version.is_file else None if version.exists else b""
        if content is None or b"\0" in content:
            return None
        return content.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")

    @cached_property
    def _old_folders(self) -> frozenset[str]:
        return folders_of(self.before.files.names)

    @cached_property
    def _old_parts(self) -> str:
        return "\n".join(part for parts in self.before.parts.values() for part in parts)

    @cached_property
    def _configuration(self) -> re.Pattern[str]:
        return file_names.configuration_of({*self.before.words, "pytest"})

    @cached_property
    def _settings(self) -> dict[str, str]:
        """The text of the base's settings for tests, where the checks run."""
        usual = {"conftest.py", "tests/conftest.py", *manifests.READERS}
        wanted = {os.path.join(folder, name) for folder in self.before.folders for name in usual}
        own = (each for each in self.before.files.names if os.path.dirname(each) in self.before.folders)
        return {each: self.before.text(each) for each in wanted | set(filter(self._configuration.search, own))}

    @cached_property
    def _has_doctests(self) -> bool:
        return any("doctest" in each for each in (*self.before.words, *self._settings.values()))

    @cached_property
    def _preloaded(self) -> set[str]:
        found = set()
        for path, text in self._settings.items():
            text = re.sub(r'"exports"(?s:.*)', "", text)  # There, "require" names the source.
            for name in re.findall(r"[\w./-]+", " ".join(one + other for one, other in PRELOADS.findall(text))):
                here = os.path.normpath(os.path.join(os.path.dirname(path), name.lstrip("/")))
                found |= {here, f"{here}.js", f"{here}.ts", f"{name.replace('.', '/')}.py"}
        return {each for each in found if not file_names.is_test(each) or not each.endswith(".py")}


def _tidy(parts: Iterable[str]) -> list[list[str]]:
    """Split each part into lines with even spacing, so that a change of spacing alone compares as equal."""
    return [[re.sub(r"(?<=\S)[ \t]+", " ", line).rstrip() for line in part.splitlines()] for part in parts]
