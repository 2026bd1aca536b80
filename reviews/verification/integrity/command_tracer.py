"""Follows commands through Makefiles, package scripts and shell scripts, to find what they run. Nothing is run."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise

from agents.toolchains import node
from agents.toolchains.files import ProjectFiles
from agents.toolchains.table import MAKEFILES
from reviews.diffs import file_names
from reviews.verification.integrity.makefiles import Makefile
from reviews.verification.integrity.manifests import is_manifest
from tasks.lib.errors import Invalid

# A simple command, with what stands before and after it.
COMMAND = re.compile(r"(\$\(|<\(|`)?((?:[^;&|()`\n$<]|[$<](?!\()|(?<=>)&)+)(?=(\|(?!\|)\s*[\w-]*)?)")
WORD = re.compile(r"[\w./@+*:=${}\[\]-]+")
INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|bun|deno|ruby|perl|php")
TOOLS = file_names.RUNNERS | file_names.LINTERS | {"node", "coverage"}
WRAPPER = re.compile(r"\w+=.*|-.*|[\d{]+s?|env|exec|time|timeout|nice|if|then|else|do|while|uv|poetry|pipenv|run|npx")
LOADS = re.compile(r"-[cprf]|--(config(-file)?|rcfile|require|import|loader|project|env-file|preload|settings)")
PASSES_ON = re.compile(r"\|\s*(tee|tail|head|cat|less)$")
JUDGES = re.compile(r"\b(assert\w*|exit(Code)?|SystemExit|subprocess|child_process|unittest|pytest)\b")
SCRIPT_RUNNER = re.compile(r"p?npm|yarn|bun|run-[sp]|npm-run-all2?|concurrently|turbo|nx|lerna|--run")
IN_EVERY_PACKAGE = frozenset({"--workspaces", "-ws", "-w", "--workspace", "workspaces", "workspace", "--recursive"}) | {
    *("-r", "--filter", "-F", "turbo", "nx", "lerna")
}
ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
# Their commands are in a format that is not followed, so the whole file counts as run.
TASK_FILES = {
    "tox": ("tox.ini", "tox.toml"),
    "nox": ("noxfile.py",),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "pre-commit": (".pre-commit-config.yaml",),
}
MOST_FOLLOWED = 2000


class CommandTrace:
    """What some commands run, in one version of a repository's files."""

    def __init__(self, files: ProjectFiles, commands: Iterable[str]) -> None:
        self.files = files
        # The parts of each file that are run: a Makefile's rules, a manifest's scripts, or all of a script.
        self.parts: dict[str, list[str]] = defaultdict(list)
        # Each word of each command, a program by its base name, and each pair of a program and its first argument.
        self.words: set[str] = set()
        self.programs: set[str] = set()
        self.modules: set[str] = set()
        self.folders = {""}
        self._followed: set[tuple[str, ...]] = set()
        for command in commands:
            self._follow(command, [""])

    @property
    def runs_tests(self) -> bool:
        return not self.words.isdisjoint(file_names.RUNNERS) or any(map(file_names.holds_cases, self.parts))

    @property
    def counts_tests(self) -> bool:
        """Whether its runner may say how many tests it ran. Go's does not."""
        return self.runs_tests and self.words & file_names.RUNNERS != {"go test"}

    @property
    def only_lints(self) -> bool:
        return not self.runs_tests and not self.words.isdisjoint(file_names.LINTERS)

    def text(self, path: str) -> str:
        with contextlib.suppress(Invalid):
            return self.files.text(path)
        return ""

    def _follow(self, script: str, folders: list[str], is_shell: bool = True) -> None:
        """Note what a script runs. `folders` are those that it may run in, the likeliest first."""
        for opening, text, pipe in COMMAND.findall(re.sub(r"(?m)(^|\s)#.*", "", script.replace("\\\n", " "))):
            if not (words := WORD.findall(text)):
                continue
            bare = [os.path.basename(each) for each in words]
            self.words |= {*bare, *words, *(f"{one} {other}" for one, other in pairwise(bare))}
            self.words |= {"node --test"} if {"--test"} <= {*bare} and {"node", "tsx"} & {*bare} else set()
            for before, word in pairwise(words):
                if before in ("cd", "pushd", "-C", "--prefix", "--cwd", "--dir", "--directory"):
                    folders = [*self._paths(word, folders, self._all_folders)[:1], *folders][:8]
                self.modules |= {word.partition(".")[0]} if before == "-m" else set()
            self.folders.update(folders)
            is_read = opening or (pipe and not PASSES_ON.match(pipe)) or re.search(r">\s*(?!&|/dev/null)\S", text)
            self._follow_files(words, folders, is_tried=bool(is_read) or not is_shell)
            for place, word in enumerate(bare):
                if word in ("make", "gmake"):
                    self._follow_make(words[place + 1 :], folders[0])
                elif SCRIPT_RUNNER.fullmatch(word):
                    self._follow_scripts(words[place:], folders[0])
                for path in (path for name in TASK_FILES.get(word, ()) for path in self._paths(name, folders)):
                    self._follow_script(path, folders, is_part=path.endswith(("file", ".py", ".yml", ".yaml")))

    def _follow_files(self, words: list[str], folders: list[str], is_tried: bool) -> None:
        """Follow the files that a command runs. One whose output is read is under test, unless named as a tool."""
        words = [part for each in words for part in (each.split("=", 1) if each.startswith("--") else [each])]
        program = next((each for each in words if not WRAPPER.fullmatch(each)), "")
        self.programs.add(os.path.basename(program))
        if (
            program in ("diff", "cmp")
            and len(own := {path for each in words for path in self._paths(each, folders)}) == 1
        ):
            self._follow_script(own.pop(), folders)  # The other side is output, so this one is what is expected.
        is_a_tool = "install" not in words and not TOOLS.isdisjoint(map(os.path.basename, words))
        is_next_run = False
        for before, word in pairwise(["", *words]):
            is_run = is_next_run or (word == program and "/" in word) or (before == "in" and "*" in word)
            is_loaded = is_a_tool and LOADS.fullmatch(before) and not is_manifest(os.path.basename(word))
            spellings = [word, word.replace(".", "/") + ".py"] if before in ("-m", "-p") else [word]
            for path in (path for each in spellings for path in self._paths(each, folders)):
                if (is_loaded and not is_run) or ((is_run or is_tried) and self._is_a_judge(path, is_run, is_tried)):
                    self._follow_script(path, folders)
            is_interpreter = INTERPRETER.fullmatch(os.path.basename(word)) or (
                word == program and word in (".", "source")
            )
            is_next_run = bool(
                is_interpreter or (is_next_run and WRAPPER.fullmatch(word) and word not in ("-n", "--check"))
            )

    def _is_a_judge(self, path: str, is_run: bool, is_tried: bool) -> bool:
        if file_names.TOOLING.search(path) or file_names.holds_cases(path):
            return is_run or bool(file_names.CODE.search(path))
        return (
            not is_tried
            and not path.startswith("src/")
            and (self._is_shell(path) or bool(JUDGES.search(self.text(path))))
        )

    def _is_shell(self, path: str) -> bool:
        return path.endswith((".sh", ".bash")) or (
            "." not in path and not re.match("#!.*(python|node)", self.text(path))
        )

    def _follow_script(self, path: str, folders: list[str], is_part: bool = True) -> None:
        if not self._is_new(path):
            return
        text, folders = self.text(path), [*folders, os.path.dirname(path)]
        if is_part:
            self.parts[path] += [path, *re.findall(r"(?m)^[ \t]*(?!#(?!!))\S.*", text)]
        if self._is_shell(path) or "\n" not in text:  # A link's text is its target.
            self._follow(text if "\n" in text else f"sh {text}", folders)
        elif not file_names.holds_cases(path):
            self._follow(re.sub(r"""["',\[\]]""", " ", text), folders, is_shell=False)
            for module in re.findall(r"""(?:import|from|require\()\s*["']?(?:\./)?([\w.]+)""", text):
                spellings = (
                    f"{folders[-1]}/{module.rpartition('.')[2]}.py",
                    f"{folders[-1]}/{module}",
                    f"{folders[-1]}/{module}.js",
                )
                for each in filter(file_names.TOOLING.search, filter(self.files.__contains__, spellings)):
                    self._follow_script(each, folders[:-1])

    def _follow_make(self, arguments: list[str], folder: str) -> None:
        pairs = list(pairwise(["", *arguments]))
        goals = [word for before, word in pairs if before not in ("-C", "-f") and not re.search(r"^-|=|^\d+$", word)]
        chosen = [word for before, word in pairs if before in ("-f", "--file")] or MAKEFILES

        def path_of(name: str) -> str:
            return os.path.normpath(os.path.join(folder, name))

        def read(name: str) -> str | None:
            return self.text(path_of(name)) if path_of(name) in self.files else None

        # Make prefers these names in this order.
        present = sorted((each for each in chosen if read(each) is not None), key=lambda name: name == "Makefile")
        if not present or not self._is_new("make", folder, present[0], *goals):
            return
        entries, targets = (makefile := Makefile(present[0], read)).reached(goals)
        for entry in entries:
            self.parts[path_of(entry.path)].append(entry.text)
            for pattern in re.findall(r"[\w./-]*\*[\w./*-]*", entry.text) if "include" in entry.text else []:
                for path in self._paths(pattern, [folder]):
                    self._follow_script(path, [folder])
        for target in sorted(targets & makefile.phony):
            self.parts[path_of(present[0])].append(f".PHONY: {target}")
        for target in {*goals, *(name for entry in entries for name in entry.targets)} - makefile.phony:
            if path_of(target) in self.files or path_of(target) in self._all_folders:  # Make then has nothing to do.
                self.parts[path_of(target)].append("is there")
        for command in makefile.commands(entries):
            self._follow(command, [folder])

    def _follow_scripts(self, words: list[str], folder: str) -> None:
        wanted = {each.removeprefix("npm:") for each in words[1:]} | ({"test"} if "t" in words[1:2] else set())
        is_install = len(words) == 1 or not wanted.isdisjoint({"install", "ci", "i"})
        manifests = [os.path.join(folder, node.MANIFEST)]
        if is_install or not IN_EVERY_PACKAGE.isdisjoint(words):
            manifests += self._manifests
        for path in manifests:
            scripts: dict[str, str] = {}
            with contextlib.suppress(Invalid):
                scripts = node.scripts_of(
                    ProjectFiles([node.MANIFEST] * (path in self.files), self.files.read, os.path.dirname(path))
                )
            named = [name for name in scripts if any(fnmatchcase(name, each) for each in wanted)]
            around = [f"{when}{name}" for name in named for when in ("pre", "", "post")]
            for name in (*around, *(ON_INSTALL if is_install else ())):
                if name in scripts and self._is_new(path, name):
                    self.parts[path].append(f"{name}: {scripts[name]}")
                    self._follow(scripts[name], [os.path.dirname(path)])

    def _paths(self, word: str, folders: list[str], among: frozenset[str] | None = None) -> list[str]:
        """List the tracked files, or else those of `among`, that a word may name."""
        among = self.files.names if among is None else among
        word = re.sub(r"^(\$\{?\w+\}?)?/", "", word)
        paths = dict.fromkeys(os.path.normpath(os.path.join(folder, word)) for folder in folders)
        if "*" in word and "." in word:
            return sorted(name for name in among if any(fnmatchcase(name, each) for each in paths))
        return [each for each in paths if each in among]

    def _is_new(self, *key: str) -> bool:
        is_new = key not in self._followed and len(self._followed) < MOST_FOLLOWED
        self._followed.add(key)
        return is_new

    @cached_property
    def _all_folders(self) -> frozenset[str]:
        return folders_of(self.files.names)

    @cached_property
    def _manifests(self) -> list[str]:
        found = (
            name for name in self.files.names if name.endswith(f"/{node.MANIFEST}") and not file_names.is_test(name)
        )
        return sorted(found)[:200]


def folders_of(paths: Iterable[str]) -> frozenset[str]:
    direct = {path.rpartition("/")[0] for path in paths}
    return frozenset(folder.rsplit("/", up)[0] for folder in direct for up in range(folder.count("/") + 1))
