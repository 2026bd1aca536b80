"""How a sandbox is named, wherever it is chosen."""

import os
import shlex
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

NONE, BUBBLEWRAP, SRT, DOCKER, PODMAN, WRAPPER = "none", "bubblewrap", "srt", "docker", "podman", "wrapper"


@dataclass(frozen=True)
class Choice:
    kind: str
    # A container's options and image, or a wrapper's command.
    words: tuple[str, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Choice":
        """Parse a sandbox's name. A wrapper must be called one, or `sandbox: true` would pass every check."""
        try:
            kind, *words = shlex.split(text) or [""]
        except ValueError:
            raise ValidationError(_("A quotation mark is not closed.")) from None
        kind = kind.lower()
        if kind not in ((DOCKER, PODMAN, WRAPPER) if words else (NONE, BUBBLEWRAP, SRT)) or "\0" in text:
            raise ValidationError(_("Write bubblewrap, srt, docker IMAGE, podman IMAGE, wrapper COMMAND or none."))
        if kind == WRAPPER and os.sep in words[0] and not words[0].startswith((os.sep, "~")):
            raise ValidationError(_("Give the wrapper’s full path, since an agent can change what is in its folder."))
        if kind in (DOCKER, PODMAN) and (words[0] == "run" or words[-1].startswith("-")):
            raise ValidationError(_("Write “%(kind)s IMAGE”, with any options before the image.") % {"kind": kind})
        return cls(kind, tuple(words))

    def __str__(self) -> str:
        return shlex.join([self.kind, *self.words])

    @property
    def name(self) -> str:
        """The sandbox without its options, which may hold keys."""
        if self.kind == WRAPPER:
            return f"{WRAPPER} {os.path.basename(self.words[0])}"
        return " ".join([self.kind, *self.words[-1:]])


def validate_sandbox(text: str) -> None:
    if text.strip():
        Choice.parse(text)


def name_of(text: str) -> str:
    return Choice.parse(text).name if text.strip() else ""


def validate_paths(text: str) -> None:
    if not all(each.startswith((os.sep, "~/")) and "\0" not in each for each in paths_in(text)):
        raise ValidationError(_("Give full paths, or ones that start with ~/, with “:” between them."))


def paths_in(text: str) -> list[str]:
    return [each.strip() for each in text.split(os.pathsep) if each.strip()]
