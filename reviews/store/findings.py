"""Reads a pull request's findings, and writes the decision to include or skip each."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NotRequired, TypedDict

import yaml
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from reviews.store.files import Unreadable, as_text, read_bytes, rewrite
from reviews.store.layout import FEEDBACK, Folder, files_in, find_folder
from reviews.store.lines import KEY, NOTHING, Block, in_utc, indent_of, lines_of, with_edits
from tasks.lib import provenance
from tasks.lib.errors import NotFound
from tasks.lib.json_types import JsonObject
from tasks.lib.text import storable
from tasks.parsing.choices import one_of
from tasks.services.timeline import record

SEVERITIES = ("must", "should", "may")
DECISIONS = ("include", "skip")
# Marks the entries that our own workflow wrote.
SOURCE = "agentic"
STEP_OF = {"review": "review-pr", "validate": "validate-pr", "verify": "verify-pr"}
HEADING = re.compile(r"""["']?findings["']?[ \t]*:(?P<rest>.*)""", re.IGNORECASE)
SEVERITY = re.compile(r"^[ \t-]{0,80}severity[ \t]*:[ \t]*\S", re.IGNORECASE | re.MULTILINE)
# Past this, only the lines are read, since YAML's parser is slow.
MOST_FOR_YAML = 500_000

# Names an entry of one file: its title, and which of the entries with that title it is, from 1.
Name = tuple[str, int]


class Decision(TypedDict):
    step: str
    title: str
    decision: str
    # Without it, the decision is for all the step's findings with that title.
    occurrence: NotRequired[int | None]


@dataclass
class Finding:
    step: str
    title: str
    description: str
    severity: str
    status: str
    sha: str
    decision: str
    decided_at: str
    # Which of the step's findings with this title it is, from 1.
    occurrence: int

    @property
    def is_to_share(self) -> bool:
        return self.decision == "include" and self.status.lower() not in ("stale", "addressed")


def is_findings(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml")) and not name.lower().startswith(f"{FEEDBACK}/")


def read_findings(repository: str, number: int) -> list[Finding]:
    """List a pull request's findings by severity. A file that cannot be read is named in the queue's row."""
    found = [finding for _place, each in _by_file(repository, number) for finding in each.values()]
    return sorted(found, key=lambda each: (SEVERITIES.index(each.severity), each.step, each.title.lower()))


def decide(repository: str, number: int, decisions: Sequence[Decision]) -> list[Finding]:
    """Write decisions, all or none."""
    provenance.require_person(_("Only a person can decide on a finding."))
    wanted = {
        (each["step"].lower(), each["title"].strip(), each.get("occurrence")): one_of(
            DECISIONS, each["decision"], _("Decision")
        )
        for each in decisions
    }
    now, edits, unknown = in_utc(timezone.now()), {}, set(wanted)
    for place, findings in _by_file(repository, number):
        own = {}
        for name, each in findings.items():
            for key in [(each.step, each.title, None), (each.step, each.title, each.occurrence)]:
                if key in wanted:
                    own[name] = {"decision": wanted[key], "decided_at": now}
                    unknown.discard(key)
        if own:
            edits[place] = partial(_with_values, own)
    if unknown:
        raise _unknown(min(title for _step, title, _occurrence in unknown))
    rewrite(edits)
    with transaction.atomic():
        record(
            "findings_decided",
            _("Decided on findings of %(repository)s#%(number)s") % {"repository": repository, "number": number},
        )
    return read_findings(repository, number)


def merging(found: list[dict[str, str]], sha: str) -> Callable[[str], str]:
    """Return the edit that adds a review's findings. Our earlier ones go stale if they are not found again.

    It changes only entries that Agentic wrote, and never their decisions.
    """

    def edit(text: str) -> str:
        known = _named(_entries(text))
        own = [
            name
            for name, each in known.items()
            if name[0] and each.get("source") == SOURCE and each.get("status", "").lower() in ("open", "stale")
        ]
        again = {
            name: {key: _quoted(each[key]) for key in ("description", "severity")} | {"status": "open"}
            for name, each in _named(found).items()
        }
        text = _with_values({name: again.get(name, {"status": "stale"}) for name in own}, text)
        origin = {"first_seen_sha": _quoted(sha), "source": SOURCE}
        lines, ending = lines_of(text), "\r\n" if "\r\n" in text else "\n"
        heading, blocks = _blocks(lines)
        lead = " " * indent_of(lines[blocks[0].start]) if blocks else "  "
        added = "".join(
            f"{lead}- title: {_quoted(title)}\n"
            + "".join(f"{lead}  {name}: {value}\n" for name, value in (values | origin).items())
            for (title, nth), values in again.items()
            if (title, nth) not in known
        ).replace("\n", ending)
        if heading is None:
            return text + (ending if text[-1:] not in "\r\n" else "") + f"findings:{ending}{added}"
        if known and not blocks:
            raise _not_by_lines()
        last = blocks[-1].keys[-1].end - 1 if blocks and blocks[-1].keys else heading
        kept = lines[last].rstrip("\r\n") if blocks else "findings:"
        return with_edits(lines, {last: kept + ending + added}) if added else text

    return edit


def fault_in(name: str, text: str) -> str:
    """Say why a findings file cannot be read whole, or return nothing."""
    heading, blocks = _blocks(lines_of(text))
    severities = [word for each in _entries(text) if (word := each.get("severity", "").lower())]
    if odd := next((word for word in severities if word not in SEVERITIES), None):
        return _("A finding is left out, since its severity “%(word)s” is not must, should or may.") % {
            "word": odd[:50]
        }
    if (is_yaml := _as_yaml(text) is not None) and not blocks:
        return ""
    if not is_yaml and blocks and len(SEVERITY.findall(text)) > len(severities):
        return _("It is not valid YAML, and some findings cannot be read; check their indentation.")
    if heading is None:
        return _("It has no list of findings; it may be only half written.") if _stem(name) in STEP_OF else ""
    if not blocks:
        return _("Its findings cannot be read.")
    last, at = blocks[-1].values(), [key.name for key in blocks[-1].keys[-1:]]
    is_whole = last.get("title") and last.get("severity", "").lower() in SEVERITIES
    is_cut = not text.endswith(("\n", "\r")) and not is_whole and at in (["title"], ["description"], ["severity"])
    return _("Its last finding is cut off, so it may be only half written.") if is_cut else ""


def _by_file(repository: str, number: int) -> list[tuple[tuple[Folder, str], dict[Name, Finding]]]:
    found, seen = [], Counter[tuple[str, str]]()
    with contextlib.suppress(OSError):
        folder = find_folder(repository, number)
        for name in [each[0] for each in files_in(folder) if is_findings(each[0])] if folder else []:
            with contextlib.suppress(Unreadable):
                assert folder
                entries = _entries(as_text(read_bytes(folder, name)))
                step = storable(STEP_OF.get(_stem(name), _stem(name)))
                own = {}
                for (title, nth), entry in _named(entries).items():
                    if entry.get("severity", "").lower() in SEVERITIES:
                        seen[step, title] += 1
                        own[title, nth] = _finding(step, entry, seen[step, title])
                found.append(((folder, name), own))
    return found


def _named(entries: Iterable[dict[str, str]]) -> dict[Name, dict[str, str]]:
    named, seen = {}, Counter[str]()
    for entry in entries:
        seen[title := entry.get("title", "")] += 1
        named[title, seen[title]] = entry
    return named


def _finding(step: str, entry: dict[str, str], occurrence: int) -> Finding:
    texts = {name: entry.get(name, "") for name in ("title", "description", "status", "decided_at")}
    words = {name: entry.get(name, "").lower() for name in ("severity", "decision")}
    return Finding(step=step, sha=entry.get("first_seen_sha", ""), occurrence=occurrence, **texts, **words)


def _stem(name: str) -> str:
    return name.lower().rpartition("/")[2].rpartition(".")[0]


def _entries(text: str) -> list[dict[str, str]]:
    as_yaml, by_lines = _as_yaml(text), [each.values() for each in _blocks(lines_of(text))[1]]
    if as_yaml is None:
        return by_lines
    for entry, written in zip(as_yaml, by_lines, strict=False):  # YAML takes “#12” in a text for a comment.
        for name in [each for each in ("title", "description") if each in entry]:
            if re.match(r" +#[^\s#]", written.get(name, "").removeprefix(entry[name])):
                entry[name] = written[name]
    return as_yaml


def _as_yaml(text: str) -> list[dict[str, str]] | None:
    def plain(mapping: object) -> JsonObject:
        return {key.lower(): value for key, value in mapping.items()} if isinstance(mapping, dict) else {}

    try:
        listed = plain(yaml.load(text, yaml.BaseLoader)).get("findings") if len(text) <= MOST_FOR_YAML else None
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    if not isinstance(listed, list):
        return [] if listed in NOTHING else None
    return [
        {
            key: "" if value in NOTHING else storable(value.strip())
            for key, value in plain(each).items()
            if isinstance(value, str)
        }
        for each in listed
    ]


def _blocks(lines: list[str]) -> tuple[int | None, list[Block]]:
    """Find the line of `findings:` and the entries under it, whose dashes may be at any one depth."""
    if (heading := next((place for place, line in enumerate(lines) if HEADING.match(line)), None)) is None:
        return None, []
    starts: list[int] = []
    end = len(lines)
    for place in range(heading + 1, end):
        line = lines[place]
        is_dash = bool(re.match(r"[ \t]*-(?:\s|$)", line))
        if is_dash and (not starts or indent_of(line) <= indent_of(lines[starts[0]])):
            starts.append(place)
        elif not indent_of(line) and (
            KEY.fullmatch(line.rstrip()) or line.startswith(("...", "---"))
        ):  # Else it is wrapped.
            end = place
            break
    return heading, [Block(lines, start, stop) for start, stop in pairwise([*starts, end])]


def _with_values(values: dict[Name, dict[str, str]], text: str) -> str:
    """Set keys in the entries of a findings file. `values` has the keys for each entry."""
    lines, entries = lines_of(text), _entries(text)
    edits: dict[int, str] = {}
    if unknown := values.keys() - _named(entries).keys():
        raise _unknown(min(unknown)[0])
    blocks = _blocks(lines)[1]
    if values and len(blocks) != len(entries):
        raise _not_by_lines()
    for block, name in zip(blocks, _named(entries), strict=False):
        if new := values.get(name):
            if not block.keys:
                raise _not_by_lines()
            edits |= block.edits({**new})
    edited = with_edits(lines, edits)
    if edits and [each.get("title") for each in _entries(edited)] != [each.get("title") for each in entries]:
        raise _not_by_lines()
    return edited


def _quoted(text: str) -> str:
    return text if text in SEVERITIES else json.dumps(text, ensure_ascii=False)


def _unknown(title: str) -> NotFound:
    return NotFound(_("There is no finding “%(title)s” of that step.") % {"title": title[:200]})


def _not_by_lines() -> Unreadable:
    return Unreadable(_("That file does not have a key on each line, so it cannot be edited without rewriting it."))
