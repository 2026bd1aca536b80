"""Reads from the installers' own records how the app was installed."""

import json
import sys
import tomllib
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path

from django.utils.translation import gettext as _
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tasks.lib.errors import Refused
from tasks.lib.json_types import JsonObject

# On PyPI this name is a stranger's, so it never goes to an installer without a source.
NAME = "agentic"
PIPX_RECORD, UV_RECORD = "pipx_metadata.json", "uv-receipt.toml"


@dataclass
class Installation:
    prefix: Path
    distribution: metadata.Distribution

    @classmethod
    def running(cls) -> "Installation":
        return cls(Path(sys.prefix), metadata.distribution(NAME))

    @classmethod
    def at(cls, prefix: Path) -> "Installation":
        """Read the installation at `prefix` as it is on disk now."""
        for found in prefix.glob(f"lib/*/site-packages/{NAME}-*.dist-info"):
            return cls(prefix, metadata.Distribution.at(found))
        raise Refused(_("Agentic is not in %(path)s.") % {"path": prefix})

    @property
    def python(self) -> str:
        return str(self.prefix / "bin/python")

    @property
    def site_packages(self) -> Path:
        return Path(str(self.distribution.locate_file("")))

    @property
    def is_isolated(self) -> bool:
        return (self.prefix / "pyvenv.cfg").exists() and self.site_packages.is_relative_to(self.prefix)

    @cached_property
    def version(self) -> str:
        return self.distribution.version

    @cached_property
    def origin(self) -> JsonObject:
        return json.loads(self.distribution.read_text("direct_url.json") or "{}")

    @property
    def is_editable(self) -> bool:
        return bool(self.origin.get("dir_info", {}).get("editable"))

    @cached_property
    def installer(self) -> str:
        if (self.prefix / PIPX_RECORD).exists():
            return "pipx"
        if (self.prefix / UV_RECORD).exists():
            return "uv tool"
        return (self.distribution.read_text("INSTALLER") or "").strip()

    @cached_property
    def pipx_record(self) -> JsonObject:
        return json.loads((self.prefix / PIPX_RECORD).read_bytes())["main_package"]

    @cached_property
    def uv_record(self) -> JsonObject:
        return tomllib.loads((self.prefix / UV_RECORD).read_text(encoding="utf-8"))["tool"]

    @property
    def requirements(self) -> list[Requirement]:
        return [Requirement(each) for each in self.distribution.requires or []]

    @cached_property
    def extras(self) -> list[str]:
        """The extras whose packages are all installed. pip keeps no record of which were asked for."""
        present = {canonicalize_name(each.name.partition("-")[0]) for each in self.site_packages.glob("*.dist-info")}

        def needs(extra: str) -> set[str]:
            wanted = (each for each in self.requirements if each.marker and each.marker.evaluate({"extra": extra}))
            return {canonicalize_name(each.name) for each in wanted}

        offered = self.distribution.metadata.get_all("Provides-Extra") or []
        return sorted(extra for extra in offered if needs(extra) <= present)
