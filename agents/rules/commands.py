"""Whether a shell command may run unasked with the owner's rights: each part only reads, or a rule allows it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from agents.acp.shell import Script, Word
from agents.rules import git_commands, readers
from agents.rules.folder import Folder
from agents.rules.matching import Rule, line_of

# These change only how a program talks. Any other variable may change what runs.
QUIET_VARIABLE = re.compile(
    r"(CI|NO_COLOR|FORCE_COLOR|TZ|LANG|LC_ALL|COLUMNS|NODE_ENV|RUST_BACKTRACE|RUST_LOG|PYTHONUNBUFFERED"
    r"|PYTHONDONTWRITEBYTECODE)=[\w.-]*|(GIT_)?PAGER=cat"
)
# A rule for one of these is meant for the folder's files, and for `readers` too.
FILE_WRITERS = frozenset({"rm", "rmdir", "mv", "cp", "ln", "touch", "mkdir", "chmod", "tee", "sed"})
# A rule for the program covers these only if it names them, since they start another.
STARTS_ANOTHER = {
    "find": re.compile(r"-(exec|execdir|ok|okdir)"),
    "rg": re.compile(r"--(pre|hostname-bin)(=.*)?"),
    "sort": re.compile(r"--co.*"),
    "git": re.compile(r"--(upload-p|receive-p|exec|ext-diff|output|open-files).*|-O.*"),
}


@dataclass
class Inspection:
    """Goes through one script, and follows its `cd`."""

    folder: Folder
    # Every folder that the shell may be in.
    cwds: set[Path]
    rule_that_allows: Callable[[str], Rule | None]
    may_edit: bool = True

    def uncovered_in(self, script: Script) -> list[list[str]] | None:
        """Return the commands that need a person, or None if no rule could make the script pass."""
        if not script.is_plain or not all(map(self.folder.holds, self.cwds)):
            return None
        uncovered, visited = [], set(self.cwds)
        for index, words in enumerate(map(self._without_preamble, script.commands)):
            if words[0].text == "cd":
                if not self._change_folder(words, is_certain=index == 0 and script.first_leads):
                    return None
                visited |= self.cwds
            elif not self._is_allowed(words) and not self._only_reads(words, bool(script.writes)):
                uncovered.append([each.text for each in words])
        reads = (self.folder.may_read(self.folder.text_of(each), visited) for each in script.reads)
        writes = (self.may_edit and self.folder.may_write(self.folder.text_of(each), visited) for each in script.writes)
        return uncovered if all(reads) and all(writes) else None

    def _without_preamble(self, words: list[Word]) -> list[Word]:
        while len(words) > 1 and QUIET_VARIABLE.fullmatch(words[0].text):
            words = words[1:]
        is_timed = len(words) > 2 and words[0].text == "timeout" and re.fullmatch(r"\d+[smh]?", words[1].text)
        is_wrapped = is_timed and words[2].text != "cd" and not self.folder.has_program("timeout", self.cwds)
        return words[2:] if is_wrapped else words

    def _change_folder(self, words: list[Word], is_certain: bool) -> bool:
        if len(words) != 2 or words[1].is_glob or words[1].text[:1] in "-+" or self.folder.env.get("CDPATH"):
            return False
        places = [self.folder.enter(self.folder.text_of(words[1]), cwd) for cwd in self.cwds]
        found = [each for each in places if each and each.is_dir()]
        self.cwds = set(found) if is_certain and len(found) == len(places) else {*self.cwds, *found}
        return bool(found) and all(places)

    def _is_allowed(self, words: list[Word]) -> bool:
        program = words[0].text
        if not (rule := self.rule_that_allows(line_of(each.text for each in words))):
            return False
        if "*" not in rule.pattern:
            return True
        if not (readers.is_known(program) or program in FILE_WRITERS or program == "git"):
            return True
        if (arguments := self._expanded(words)) is None or self.folder.has_program(program, self.cwds):
            return False
        unnamed = [each for each in arguments if each not in rule.pattern.split()]
        if program in STARTS_ANOTHER and any(map(STARTS_ANOTHER[program].fullmatch, unnamed)):
            return False
        if program == "git":
            verb, _arguments, cwds = self._git_parts(arguments)
            is_named = not verb.startswith("-") or verb not in unnamed
            return is_named and all(git_commands.is_own_repository(self.folder, cwd) for cwd in cwds)
        if program == "sed":  # Its script can run commands, and write to any file.
            in_place = [each for each in arguments if each not in ("-i", "")]
            if (unnamed_files := readers.files_read_by(program, in_place)) is None:
                return False
            unnamed = unnamed_files
        stays_inside = self.folder.may_write if program in FILE_WRITERS else self.folder.may_read
        paths = (re.sub(r"^--[\w-]+=|^-\w+", "", each) for each in unnamed)
        return program in readers.INERT or all(
            self._names(rule, each) or stays_inside(each, self.cwds) for each in paths
        )

    def _names(self, rule: Rule, path: str) -> bool:
        patterns = (Word(each, starts_at_home=each.startswith("~/")) for each in rule.pattern.split() if "/" in each)
        return ".." not in path.split("/") and any(fnmatchcase(path, self.folder.text_of(each)) for each in patterns)

    def _only_reads(self, words: list[Word], after_writes: bool) -> bool:
        """Return whether a command stays inside. With `after_writes`, the files may not be those that are there now."""
        program, cwds = words[0].text, self.cwds
        if not (readers.is_known(program) or program == "git") or self.folder.has_program(program, cwds):
            return False
        globs = [each for each in words if each.is_glob]
        if (globs and program in ("uniq", "test")) or (after_writes and (globs or program == "git")):
            return False
        if program in readers.RISKY_WITH_GLOBS and any(re.match(r"(-[\w-]*)?[*?]", each.text) for each in globs):
            return False
        if (arguments := self._expanded(words)) is None:
            return False
        if program == "git":
            verb, arguments, cwds = self._git_parts(arguments)
            files = git_commands.files_named_by(verb, arguments, self.may_edit and self.folder.is_worktree)
            is_safe = files is not None and all(git_commands.is_own_repository(self.folder, cwd) for cwd in cwds)
            is_safe = is_safe and not (verb == "commit" and globs) and git_commands.runs_nothing(self.folder, verb)
        else:
            files = readers.files_read_by(program, arguments)
            # Between folders, diff follows the links in them.
            is_safe = program != "diff" or not any(Path(cwd, each).is_dir() for cwd in cwds for each in arguments)
            script = next((each for each in words[1:] if not each.text.startswith("-")), words[0])
            is_safe &= not (program == "sed" and script.is_glob)
        return is_safe and files is not None and all(self.folder.may_read(each, cwds) for each in files)

    def _expanded(self, words: list[Word]) -> list[str] | None:
        expanded = [self.folder.expand(each, self.cwds) for each in words[1:]]
        return None if None in expanded else [text for texts in expanded for text in texts or []]

    def _git_parts(self, arguments: list[str]) -> tuple[str, list[str], set[Path]]:
        """Return git's verb, its arguments and its folders. Any option before it but these two counts as the verb."""
        cwds = self.cwds
        while arguments[:1] == ["--no-pager"] or (arguments[:1] == ["-C"] and len(arguments) > 1):
            if arguments[0] == "-C":
                if None in (places := {self.folder.enter(arguments[1], cwd) for cwd in cwds}):
                    break
                cwds = {each for each in places if each}
            arguments = arguments[2 if arguments[0] == "-C" else 1 :]
        return (arguments or [""])[0], arguments[1:], cwds
