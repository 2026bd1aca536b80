"""The built-in themes, and those in the data folder. A file is read again whenever it has changed."""

import contextlib
import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from agentic_site.themes.options import DEFAULT, THEME
from agentic_site.themes.parser import Palette, read
from tasks.lib.errors import Invalid, Refused
from tasks.lib.files import replacing
from tasks.parsing.yaml_fields import MAX_SOURCE, Problem, Unusable
from tasks.services.settings import override_settings

BUILT_IN = Path(__file__).with_name("built_in")
MOST_FILES = 200


@dataclass
class Theme:
    id: str
    path: Path
    # The colours as of the last time that the file could be read.
    palette: Palette | None = None
    problem: str = ""

    @property
    def name(self) -> str:
        return (self.palette and self.palette.name) or self.id

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == BUILT_IN

    @property
    def css(self) -> str:
        return self.palette.css() if self.palette and self.path != BUILT_IN / f"{DEFAULT}.yaml" else ""

    @property
    def version(self) -> str:
        return _digest(self.palette and self.palette.colours)


def folder() -> Path:
    return settings.DATA_DIR / "themes"


def themes() -> list[Theme]:
    return [_load(path) for path in _files().values()]


def current() -> Theme:
    if path := _files().get(wanted := THEME.get()):
        return _load(path)
    return Theme(wanted, folder() / f"{wanted}.yaml")


def use(theme_id: str) -> Theme:
    if not (path := _files().get(theme_id)):
        facts = {"name": theme_id[:100], "names": ", ".join(_files())}
        raise Invalid(_("There is no theme “%(name)s”; there are %(names)s.") % facts)
    if not (theme := _load(path)).palette:
        raise Refused(theme.problem)
    override_settings({THEME.key: theme_id})
    return theme


def stamp() -> str:
    return _digest([(path, _state(path)) for path in _files().values()])


def _files() -> dict[str, Path]:
    """Return the themes' files by id. A user's theme replaces a built-in one of its name. Hidden files are skipped."""
    built_in = sorted(BUILT_IN.glob("*.yaml"), key=lambda path: (path.stem != DEFAULT, path))
    own = [
        path for path in sorted(folder().glob("[!.]*")) if path.suffix.lower() in (".yaml", ".yml") and path.is_file()
    ]
    return {path.stem: path for path in (*built_in, *own[:MOST_FILES]) if path.stem.isprintable()}


def _state(path: Path) -> object:
    with contextlib.suppress(OSError):
        return (found := path.stat()).st_ctime_ns, found.st_size, found.st_ino
    return None


def _load(path: Path) -> Theme:
    return _load_as_of(path, _state(path), get_language())


@lru_cache(2 * MOST_FILES)
def _load_as_of(path: Path, state: object, language: str) -> Theme:
    theme, last_good = Theme(path.stem, path), folder() / f".{path.name}.good"
    try:
        theme.palette = read(source := _text_of(path))
    except (Unusable, OSError) as error:
        theme.problem = f"{path.name}: {error.strerror if isinstance(error, OSError) else error}"
        with contextlib.suppress(Unusable, OSError):
            theme.palette = read(_text_of(last_good))
    else:
        if not theme.is_built_in:
            with contextlib.suppress(OSError, Refused), replacing(last_good) as draft:
                draft.write_text(source, "utf-8")
    return theme


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(4 * MAX_SOURCE + 4)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unusable([Problem(content.count(b"\n", 0, error.start) + 1, _("Save it as UTF-8."))]) from None


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]
