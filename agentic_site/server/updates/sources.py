"""The places that the app may have been installed from, and how each is asked for a newer version."""

import tempfile
import tomllib
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from packaging.requirements import Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from agentic_site.server.updates.installation import NAME, Installation
from tasks.lib.errors import Refused
from tasks.lib.git import ask_git, git, resolve_commit, run_git
from tasks.lib.json_types import JsonObject

COMMITS_LISTED = 50


class NotUndone(Refused):
    """An update failed, and so did a part of going back."""


@dataclass
class News:
    # Blank if nothing is newer.
    newest: str = ""
    changes: list[str] = field(default_factory=list)
    # Why the newest cannot be installed now.
    obstacle: str = ""
    # What to install.
    url: str = ""
    commit: str = ""


class Source:
    """Where the app was installed from. This base class is for an index or a web archive, which cannot be asked."""

    kind = "unknown"

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.url: str = installation.origin.get("url", "")
        self.path = Path(unquote(urlsplit(self.url).path))

    @property
    def location(self) -> str:
        return str(self.path) if self.url.startswith("file:") else self.url

    @property
    def installed(self) -> str:
        return self.installation.version

    def look(self) -> News:
        raise Refused(
            _("It was not installed from a folder, a git URL or a wheel file; install a newer one as you did this one.")
        )

    @contextmanager
    def advanced(self, news: News) -> Iterator[None]:
        """Make the source ready to install from, and put it back if the block raises."""
        yield


class Checkout(Source):
    """A git clone that the app runs from."""

    kind = "checkout"

    @property
    def installed(self) -> str:
        commit = resolve_commit(self.path, "HEAD") if self._is_clone else ""
        return _named(self.installation.version, commit)

    def look(self) -> News:
        if not self._upstream:
            raise Refused(_("%(path)s is not on a git branch that follows a remote one.") % {"path": self.path})
        git(self.path, "fetch", "--quiet")
        newest = git(self.path, "rev-parse", "@{upstream}")
        if not (changes := _commits(self.path, "HEAD", newest)):
            return News()
        return News(newest[:7], changes, self._obstacle(newest), self.url, newest)

    @contextmanager
    def advanced(self, news: News) -> Iterator[None]:
        if not news.commit:
            yield
            return
        before = git(self.path, "rev-parse", "HEAD")
        git(self.path, "merge", "--ff-only", "--no-autostash", "--no-overwrite-ignore", news.commit)
        try:
            yield
        except BaseException as cause:
            # Someone may have committed or edited meanwhile.
            is_untouched = resolve_commit(self.path, "HEAD") == news.commit
            if not is_untouched or run_git(self.path, "reset", "--keep", before).returncode:
                raise NotUndone(f"{cause}\n{self.path} was changed meanwhile; move it back to {before[:7]}.") from None
            raise

    @property
    def _is_clone(self) -> bool:
        """Whether the folder is a repository's top, and not merely inside some other repository."""
        return (self.path / ".git").exists()

    @property
    def _upstream(self) -> str:
        return ask_git(self.path, "rev-parse", "--abbrev-ref", "@{upstream}") if self._is_clone else ""

    def _obstacle(self, newest: str) -> str:
        facts = {"path": self.path, "upstream": self._upstream}
        if git(self.path, "rev-list", "-1", f"{newest}..HEAD"):
            return _("%(path)s has commits that %(upstream)s lacks; merge or rebase them yourself.") % facts
        if git(self.path, "status", "--porcelain", "--untracked-files=no"):
            return _("%(path)s has uncommitted changes; commit or stash them first.") % facts
        return ""


class Folder(Checkout):
    """A folder, perhaps a git clone, that the app was copied from."""

    kind = "folder"

    @property
    def installed(self) -> str:
        return self.installation.version

    def look(self) -> News:
        try:
            project = tomllib.loads((self.path / "pyproject.toml").read_text(encoding="utf-8"))
            name, version = project["project"]["name"], Version(project["project"]["version"])
        except (OSError, ValueError, KeyError):
            name = ""
        if name != NAME:
            raise Refused(_("%(path)s no longer holds Agentic; install it again from a clone.") % {"path": self.path})
        if self._upstream and (news := super().look()).newest:
            return news
        installed = Version(self.installed)
        changes = self._differences(project)
        if version < installed or (version == installed and not changes):
            return News()
        return News(str(version), changes, url=self.url)

    def _differences(self, project: JsonObject) -> list[str]:
        wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
        places = {name: name for name in wheel["packages"]} | wheel.get("force-include", {})
        installed = _files_of(self.installation)
        kinds = {Path(name).suffix for name in installed} - {""}  # Not what an editor or Python leaves lying about.
        offered = {
            name: file
            for source, target in places.items()
            for file in (self.path / source).rglob("*")
            if file.is_file()
            and ((name := f"{target}/{file.relative_to(self.path / source)}") in installed or file.suffix in kinds)
        }
        changes = _files_changed(installed, {name: file.read_bytes() for name, file in offered.items()})
        needed = {each for each in self.installation.requirements if "extra" not in str(each.marker)}
        if needed != set(map(Requirement, project["project"].get("dependencies", []))):
            changes.append(_("Its dependencies have changed."))
        return changes


class GitUrl(Source):
    kind = "git"

    @property
    def location(self) -> str:
        origin = self.installation.origin
        revision, folder = origin["vcs_info"].get("requested_revision"), origin.get("subdirectory")
        return f"git+{self.url}" + (f"@{revision}" if revision else "") + (f"#subdirectory={folder}" if folder else "")

    @property
    def installed(self) -> str:
        return _named(self.installation.version, self.installation.origin["vcs_info"]["commit_id"])

    def look(self) -> News:
        facts = self.installation.origin["vcs_info"]
        revision, installed = facts.get("requested_revision"), facts["commit_id"]
        with tempfile.TemporaryDirectory() as clone:
            git(clone, "clone", "--quiet", "--bare", "--filter=tree:0", "--", self.url, ".")
            branch = f"refs/heads/{revision.removeprefix('refs/heads/')}" if revision else "HEAD"
            if not (newest := resolve_commit(clone, branch)):
                cause = _("It is pinned to %(revision)s, which is no branch there; install it again from a branch.")
                raise Refused(cause % {"revision": revision})
            if newest == installed:
                return News()
            is_known = installed in git(clone, "rev-list", newest)
            changes = _commits(clone, installed, newest) if is_known else [_("The branch’s history was rewritten.")]
        return News(newest[:7], changes, url=self.location)


class Wheel(Source):
    """A wheel file. A newer version replaces the file, or lies beside it."""

    kind = "wheel"

    def look(self) -> News:
        installed = Version(self.installed)
        found = [(version, each.stat().st_mtime, each) for version, each in self._wheels()]
        found = [each for each in found if installed.is_prerelease or not each[0].is_prerelease]
        if not found:
            raise Refused(_("%(path)s has no wheel of Agentic; put the new one there.") % {"path": self.path.parent})
        version, _time, file = max(found)
        if version < installed:
            return News()
        try:
            with zipfile.ZipFile(file) as archive:
                offered = {name: archive.read(name) for name in archive.namelist() if _is_code(name)}
        except (OSError, zipfile.BadZipFile) as error:
            raise Refused(_("%(path)s cannot be read (%(cause)s).") % {"path": file, "cause": error}) from None
        if "agentic_site/__init__.py" not in offered:
            raise Refused(_("%(path)s is another project of the same name; move it away.") % {"path": file})
        changes = _files_changed(_files_of(self.installation), offered)
        return News(str(version), changes, url=file.as_uri()) if changes or version > installed else News()

    def _wheels(self) -> Iterator[tuple[Version, Path]]:
        for file in self.path.parent.glob(f"{NAME}-*.whl"):
            try:
                yield parse_wheel_filename(file.name)[1], file
            except InvalidWheelFilename:  # Such as a browser's second download.
                continue


def source_of(installation: Installation) -> Source:
    origin = installation.origin
    if "dir_info" in origin:
        return (Checkout if installation.is_editable else Folder)(installation)
    if origin.get("vcs_info", {}).get("vcs") == "git":
        return GitUrl(installation)
    url = origin.get("url", "")
    return (Wheel if url.startswith("file:") and url.endswith(".whl") else Source)(installation)


def _named(version: str, commit: str) -> str:
    return f"{version} ({commit[:7]})" if commit else version


def _commits(folder: str | Path, since: str, to: str) -> list[str]:
    log = git(folder, "log", "--no-show-signature", "--format=%h %s", f"{since}..{to}", "--")
    lines = log.encode(errors="replace").decode().splitlines()
    more = [_("… and %(count)s more") % {"count": len(lines) - COMMITS_LISTED}] * (len(lines) > COMMITS_LISTED)
    return lines[:COMMITS_LISTED] + more


def _is_code(name: str) -> bool:
    return not (name.startswith("..") or name.endswith(("/", ".pyc")) or ".dist-info/" in name)


def _files_of(installation: Installation) -> dict[str, bytes]:
    files = [each for each in installation.distribution.files or [] if _is_code(str(each))]
    return {str(each): each.read_binary() for each in files if Path(each.locate()).is_file()}


def _files_changed(installed: dict[str, bytes], offered: dict[str, bytes]) -> list[str]:
    count = sum(installed.get(name) != offered.get(name) for name in installed | offered)
    return [ngettext("%(count)s file differs.", "%(count)s files differ.", count) % {"count": count}] if count else []
