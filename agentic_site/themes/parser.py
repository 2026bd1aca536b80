"""Reads and checks a theme's YAML file."""

import re
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agentic_site.themes.colours import SCHEMES, Colour, suits, tokens
from tasks.parsing.yaml_fields import Field, Reader, Unusable, root_of

DEFAULTS = {"primary": "#5757d9", "light": "#ffffff", "dark": "#17181b"}
GROUPS = {"brand": ("primary", "secondary"), "backgrounds": SCHEMES}


@dataclass
class Palette:
    name: str
    colours: dict[str, Colour]

    def css(self) -> str:
        primary, secondary = self.colours["primary"], self.colours.get("secondary", self.colours["primary"])
        light, dark = (tokens(each, self.colours[each], primary, secondary) for each in SCHEMES)
        lines = "".join(f"  --{name}: light-dark({light[name]}, {dark[name]});\n" for name in light)
        return f":root {{\n{lines}}}\n"


def read(source: str) -> Palette:
    reader, colours = Reader(), {name: Colour.of(text) for name, text in DEFAULTS.items()}
    top = reader.mapping(root := root_of(source), _("A theme"))
    reader.only(top, ("name", "version", "author", "colors"), _("A theme"))
    if top and "colors" not in top:
        reader.complain(root, _("A theme needs “colors”."))
    groups = reader.mapping(top["colors"], "colors") if "colors" in top else {}
    reader.only(groups, GROUPS, "“colors”")
    for group in GROUPS.keys() & groups.keys():
        reader.only(fields := reader.mapping(groups[group], group), GROUPS[group], f"“{group}”")
        colours |= {key: found for key in fields.keys() & GROUPS[group] if (found := _colour(reader, fields[key], key))}
    name = reader.text(top.get("name"), "name")
    if reader.problems:
        raise Unusable(reader.problems)
    return Palette(name[:60], colours)


def _colour(reader: Reader, field: Field, key: str) -> Colour | None:
    if not re.fullmatch(r"#?([0-9a-fA-F]{3}){1,2}", text := Reader().text(field, key)):  # One complaint is enough.
        reader.complain(field, _("“%(name)s” takes a colour in quotes, such as %(like)s."), name=key, like='"#7c3aed"')
        return None
    if key in SCHEMES and not suits(Colour.of(text), key):
        cause = _("Text could not be read on that; make it darker.")
        reader.complain(field, cause if key == "dark" else _("Text could not be read on that; make it lighter."))
    return Colour.of(text)
