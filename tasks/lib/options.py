"""Declares settings. An `Option`'s value is the stored override, else `AGENTIC_<KEY>`, else its default."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from tasks.lib.errors import Invalid
from tasks.lib.translatable import StrOrPromise
from tasks.models import Override

T = TypeVar("T", covariant=True)
OPTIONS: dict[str, "Option[object]"] = {}


@dataclass(frozen=True)
class Option(Generic[T]):
    key: str
    # Raises ValueError with what it expected.
    parse: Callable[[str], T]
    default: str
    label: StrOrPromise
    help: StrOrPromise
    # False keeps it to the environment: a limit that the app's own pages must not lift.
    overridable: bool = True
    # The Settings page that lists it. Blank for an option that has an editor of its own.
    page: str = "general"
    # A blank variable then means blank, and not the default.
    may_be_blank: bool = False
    # The values with their labels, for an option that has only a few.
    choices: Mapping[str, StrOrPromise] | None = None

    def __post_init__(self) -> None:
        OPTIONS[self.key] = self

    @property
    def variable(self) -> str:
        return f"AGENTIC_{self.key.upper()}"

    @property
    def configured(self) -> str:
        """The text that holds when there is no override."""
        text = settings.ENVIRONMENT.get(self.variable, self.default).strip()
        return text if self.may_be_blank else text or self.default

    @property
    def is_switch(self) -> bool:
        return self.parse is switch

    def check(self, text: str, name: object) -> T:
        try:
            return self.parse(text)
        except ValueError as expected:
            facts = {"name": name, "expected": expected, "text": Truncator(text).chars(200)}
            raise Invalid(_("%(name)s must be %(expected)s, not “%(text)s”.") % facts) from None

    def text(self) -> str:
        return (remembered(_overrides) if self.overridable else {}).get(self.key, self.configured)

    def get(self) -> T:
        return self.check(self.text(), self.variable)


_remembered: ContextVar[dict[object, Any] | None] = ContextVar("remembered", default=None)


@contextmanager
def read_once() -> Iterator[None]:
    """Read all options with one query within this block, such as a request that only reads."""
    reset = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(reset)


def remembered(read: Callable[[], T]) -> T:
    """Call `read`, which reads a setting from the database, at most once within `read_once`."""
    if (memory := _remembered.get()) is None:
        return read()
    if read not in memory:
        memory[read] = read()
    return memory[read]


def _overrides() -> dict[str, str]:
    return dict(Override.objects.values_list("key", "value"))


def switch(text: str) -> bool:
    if text.lower() in {"true", "1", "yes", "on"}:
        return True
    if text.lower() in {"false", "0", "no", "off"}:
        return False
    raise ValueError(_("true or false"))


def whole_number(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and lowest <= int(text[:20]) <= highest:
            return int(text)
        raise ValueError(_("a whole number from %(lowest)s to %(highest)s") % {"lowest": lowest, "highest": highest})

    return parse


def folder(text: str) -> Path:
    path = Path(os.path.expanduser(text))
    if not path.is_absolute():
        raise ValueError(_("a full path"))
    return path.resolve()


FS_ROOT = Option(
    "fs_root", folder, "~", _("Folder picker root"), _("The picker shows nothing outside it."), overridable=False
)
