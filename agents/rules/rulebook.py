"""Decides what the rules and the sandbox say of one request."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext as _

from agents.acp import shell
from agents.acp.policy import EDITS, READS, Request, Verdict, is_control_file
from agents.rules.commands import Inspection
from agents.rules.folder import Folder
from agents.rules.matching import Decision, Rule, Subject, disguises_of, line_of, strictest_first
from agents.rules.proposals import proposal_for

MOST_PROPOSED, MOST_FOLDERS, MOST_COMMANDS = 3, 50, 50
Facts = list[tuple[Subject, str]]


@dataclass(frozen=True)
class Ruling:
    # None leaves it to the policy.
    verdict: Verdict | None = None
    # The rule that refuses it, or has it ask.
    rule: Rule | None = None
    # The starts of commands that, once allowed, would let it pass.
    proposals: list[str] = field(default_factory=list)

    @property
    def reason(self) -> str:
        if not self.rule:
            return ""
        is_denied = self.verdict == Verdict.REFUSE
        sentence = _("Your rule “%(rule)s” denies this.") if is_denied else _("Your rule “%(rule)s” asks about this.")
        return sentence % {"rule": self.rule} + (f" ({self.rule.source})" if self.rule.source else "")


@dataclass
class Rulebook:
    folder: Folder
    # Agentic's own rules, and the user's for this agent. In each list the first that matches counts.
    lists: list[list[Rule]]
    # The agent is in a sandbox that also holds its network.
    is_confined: bool = False
    may_edit: bool = True
    # Where earlier commands may have left a shell that keeps its folder.
    visited: set[Path] = field(default_factory=set)

    def objection_to(self, request: Request) -> Ruling | None:
        """Return the ruling of a rule that denies the request or has it ask, if there is one."""
        said, implied = self._facts_of(request)
        found = [self._first(rules, *fact) for rules in self.lists for fact in said]
        guessed = [self._first(rules, *fact) for rules in self.lists for fact in implied]
        # “Ask for everything” is a policy, and that is chosen in Agentic.
        objections = [
            *(each for each in found if each and (each.decision == Decision.DENY or not each.is_blanket)),
            *(each for each in guessed if each and not each.is_blanket),
        ]
        for rule in strictest_first(each for each in objections if each.decision != Decision.ALLOW):
            return Ruling(Verdict.REFUSE if rule.decision == Decision.DENY else Verdict.ASK, rule)
        return None

    def ruling_on(self, request: Request) -> Ruling:
        """Return whether a request that no rule objects to stays in the sandbox, only reads, or is allowed."""
        if self.is_confined and self._stays_in_sandbox(request):
            return Ruling(Verdict.ALLOW)
        if not request.is_command:
            facts = self._facts_of(request)[0]
            return Ruling(Verdict.ALLOW if facts and all(self._allows(*each) for each in facts) else None)
        script = shell.parse(request.command)
        if not (uncovered := self._uncovered(request, script, [])):
            return Ruling(None if uncovered is None else Verdict.ALLOW)
        proposals = list(dict.fromkeys(map(proposal_for, uncovered)))
        rules = [Rule.for_command(Decision.ALLOW, f"{each} *") for each in proposals]
        would_pass = all(proposals) and len(rules) <= MOST_PROPOSED and self._uncovered(request, script, rules) == []
        return Ruling(proposals=proposals if would_pass else [])

    def folders_after(self, request: Request) -> set[Path]:
        """Return the folders inside that a command may leave its shell in."""
        cwds = self._cwds(request)
        for words in shell.parse(request.command).commands:
            if len(words) > 1 and words[0].text in ("cd", "pushd") and len(cwds) <= MOST_FOLDERS:
                places = {Path(os.path.realpath(cwd / self.folder.text_of(words[-1]))) for cwd in cwds}
                cwds |= {each for each in places if self.folder.holds(each) and os.path.isdir(each)}
        return cwds

    def _stays_in_sandbox(self, request: Request) -> bool:
        if request.tool:
            return False
        if request.kind in READS:
            return bool(request.paths)
        if request.kind in EDITS:
            paths = self._paths_of(request)
            inside = [each.relative_to(self.folder.root) for each in paths if each.is_relative_to(self.folder.root)]
            return self.may_edit and bool(paths) and not any(map(is_control_file, inside))
        return self.may_edit and request.is_command

    def _uncovered(self, request: Request, script: shell.Script, more: list[Rule]) -> list[list[str]] | None:
        def rule_that_allows(line: str) -> Rule | None:
            found = (self._first(rules, Subject.COMMAND, line) for rules in (more, *self.lists))
            return next(
                (each for each in found if each and each.decision == Decision.ALLOW and not each.is_blanket), None
            )

        if len(cwds := self._cwds(request)) > MOST_FOLDERS or len(script.commands) > MOST_COMMANDS:
            return None
        try:
            return Inspection(self.folder, cwds, rule_that_allows, self.may_edit).uncovered_in(script)
        except OSError:  # Such as a word that is too long for a path.
            return None

    def _allows(self, subject: Subject, value: str) -> bool:
        found = [each for rules in self.lists if (each := self._first(rules, subject, value))]
        found = [each for each in found if each.decision == Decision.ALLOW]
        if subject not in (Subject.READ, Subject.EDIT):
            return bool(found)
        # No rule opens Agentic's token, or what holds an agent's rules.
        path, sources = Path(value), {each.source for rules in self.lists for each in rules if each.source}
        is_guarded = path.is_relative_to(data := settings.DATA_DIR.resolve()) or data.is_relative_to(path)
        if subject == Subject.EDIT:
            is_guarded |= is_control_file(path) or "opencode" in path.parts
            is_guarded |= any(path.parent == Path(each).resolve().parent for each in sources)
        return not is_guarded and any(not each.is_blanket for each in found)

    def _facts_of(self, request: Request) -> tuple[Facts, Facts]:
        """Return what a request says that it does, and what else it may amount to."""
        if request.is_command:
            script, cwds = shell.parse(request.command), self.folders_after(request)
            commands = [[each.text for each in words] for words in script.commands]
            implied = [(Subject.COMMAND, line_of(each)) for words in commands for each in disguises_of(words)]
            named = {Subject.READ: [*script.reads, *(each for words in script.commands for each in words[1:])]}
            for subject, words in (named | {Subject.EDIT: script.writes}).items():
                if any(each.subject == subject for rules in self.lists for each in rules):
                    texts = [text for each in words for text in self.folder.expand(each, cwds) or [each.text]]
                    found = {os.path.realpath(cwd / each) for cwd in cwds for each in texts}
                    implied += [(subject, each) for each in found if subject == Subject.EDIT or os.path.exists(each)]
            return [(Subject.COMMAND, line_of(words)) for words in commands], implied
        if request.tool:
            return [(Subject.TOOL, request.tool)], []
        if request.kind == "fetch":
            return [(Subject.HOST, _host_of(request.url))], []
        paths = self._paths_of(request) if request.kind in READS | EDITS else []
        return [(Subject.EDIT if request.kind in EDITS else Subject.READ, str(each)) for each in paths], []

    def _paths_of(self, request: Request) -> list[Path]:
        return [Path(os.path.realpath(self.folder.root / os.path.expanduser(each))) for each in request.paths]

    def _cwds(self, request: Request) -> set[Path]:
        return {Path(os.path.realpath(self.folder.root / request.folder)), *self.visited}

    def _first(self, rules: list[Rule], subject: Subject, value: str) -> Rule | None:
        return next((each for each in rules if each.matches(subject, value)), None)


def _host_of(url: str) -> str:
    """Return a URL's host, or "" if parsers could differ on it."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return ""
    return "" if "\\" in parts.netloc or "@" in parts.netloc else (parts.hostname or "").removesuffix(".")
