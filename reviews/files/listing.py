"""Lists and searches the files that git does not ignore."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from agents.worktrees.bases import Base
from agents.worktrees.checkpoints.services import require_ours
from agents.worktrees.models import Worktree
from agents.worktrees.services import require_usable
from reviews.diffs.blobs import MAX_BYTES, lines_of
from tasks.lib.errors import Invalid
from tasks.lib.git import git, run_git
from tasks.lib.git_errors import failure_of
from tasks.lib.plain_files import read_plain
from tasks.lib.text import storable
from tasks.models import Repository
from tasks.services.repositories import require_on_disk

MOST_MATCHES = 300
MAX_SOUGHT = 500
BEFORE_A_MATCH, AFTER_A_MATCH = 40, 160


@dataclass
class Match:
    path: str
    line: int
    # The line around the match, which is the middle one of the three.
    pieces: tuple[str, str, str]

    @property
    def text(self) -> str:
        return "".join(self.pieces)


@dataclass
class Matches:
    rows: list[Match] = field(default_factory=list)
    has_more: bool = False


def require_readable(worktree: Worktree) -> None:
    require_usable(worktree)
    require_ours(worktree)


def paths_in(worktree: Worktree) -> list[str]:
    """Return the paths of a worktree's files, tracked or not, in order."""
    require_readable(worktree)
    listed = git(worktree.path, "ls-files", "-z", "-t", "--cached", "--others", "--deleted", "--exclude-standard")
    entries = _entries(listed)
    gone = {each[2:] for each in entries if each[0] in "RS"}  # Removed, or left out by a sparse checkout.
    # A path that ends in a slash is a repository of its own.
    return sorted({each[2:] for each in entries if not each.endswith("/")} - gone)


def paths_to_come(repository: Repository) -> list[str]:
    """Return the paths that a new worktree would have."""
    require_on_disk(repository)
    commit = Base.named(repository, repository.default_branch).tip
    return _entries(git(repository.path, "ls-tree", "-r", "-z", "--name-only", commit))


def _entries(listed: str) -> list[str]:
    return listed.encode(errors="replace").decode().split("\0")[:-1]


def search(worktree: Worktree, sought: str) -> Matches:
    """Find the lines that hold a text. Letter case counts only if the text has a capital."""
    if not sought.strip() or len(sought) > MAX_SOUGHT or {"\n", "\0"} & set(sought):
        raise Invalid(_("Search for one line of up to 500 characters."))
    require_readable(worktree)
    ignores_case = sought == sought.lower()
    # Git only names the files. Their lines are read here, where no link is followed and the answer has a bound.
    options = ("-z", "-l", "-I", "--fixed-strings", "--untracked", "--no-color", *["-i"] * ignores_case)
    named = run_git(worktree.path, "grep", *options, "-e", sought)
    if named.returncode > 1:
        raise failure_of("grep", named.stderr, worktree.path)
    found, pattern = Matches(), re.compile(re.escape(sought), re.IGNORECASE if ignores_case else 0)
    for path in named.stdout.decode(errors="replace").split("\0")[:-1]:
        with suppress(Invalid):
            for number, line in enumerate(lines_of(read_plain(worktree.path, path, MAX_BYTES)), 1):
                if not (place := pattern.search(line)):
                    continue
                if len(found.rows) == MOST_MATCHES:
                    return Matches(found.rows, has_more=True)
                before, after = line[: place.start()].lstrip(), line[place.end() :].rstrip()
                pieces = (storable(before[-BEFORE_A_MATCH:]), place[0], storable(after[:AFTER_A_MATCH]))
                found.rows.append(Match(path, number, pieces))
    return found
