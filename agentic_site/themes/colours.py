"""Derives all of the design system's colours from a theme's few, each readable on what lies behind it."""

from dataclasses import dataclass
from typing import Self

# What WCAG AA asks of text.
READABLE = 4.5
SCHEMES = ("light", "dark")


@dataclass(frozen=True)
class Colour:
    channels: tuple[int, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        digits = text.removeprefix("#")
        return cls(tuple(bytes.fromhex("".join(each * 2 for each in digits) if len(digits) == 3 else digits)))

    def __str__(self) -> str:
        return f"#{bytes(self.channels).hex()}"

    def towards(self, other: "Colour", share: float) -> "Colour":
        return Colour(tuple(round(a + (b - a) * share) for a, b in zip(self.channels, other.channels, strict=True)))

    def contrast(self, other: "Colour") -> float:
        darker, lighter = sorted(each._luminance() for each in (self, other))
        return (lighter + 0.05) / (darker + 0.05)

    def readable_on(self, backgrounds: list["Colour"], extreme: "Colour") -> "Colour":
        """Return the nearest readable colour on the way to `extreme`, which is black or white."""
        steps = (self.towards(extreme, step / 50) for step in range(51))
        return next((each for each in steps if min(map(each.contrast, backgrounds)) >= READABLE), extreme)

    def _luminance(self) -> float:
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in (n / 255 for n in self.channels)]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


BLACK, WHITE = Colour.of("000"), Colour.of("fff")
INK = {"light": Colour.of("1c1d21"), "dark": Colour.of("e7e8ea")}
# The default theme's colours for each state, light and dark. Other themes start from them.
STATES = {"success": ("187440", "5cc98a"), "warning": ("915600", "e8b04f"), "danger": ("bb2d2d", "f58a8a")}
# Each surface's share of the text's colour.
SHADES = {"hover": 0.06, "selected": 0.1, "line": 0.11, "line-strong": 0.2}


def suits(background: Colour, scheme: str) -> bool:
    """Tell whether a background has enough contrast, also for quieter text on its selected rows."""
    return background.contrast(INK[scheme]) >= 9


def tokens(scheme: str, canvas: Colour, primary: Colour, secondary: Colour) -> dict[str, Colour]:
    is_dark, ink = scheme == "dark", INK[scheme]
    found = {name: canvas.towards(ink, share) for name, share in SHADES.items()}
    found["canvas"], found["sunken"] = canvas, canvas.towards(BLACK, 0.25) if is_dark else canvas.towards(ink, 0.035)
    found["raised"] = canvas.towards(WHITE, 0.045 if is_dark else 0.6)
    found["accent-wash"] = canvas.towards(secondary, 0.16 if is_dark else 0.09)
    texts = {"muted": ink.towards(canvas, 0.35), "accent": secondary}
    for name, colours in STATES.items():
        texts[name] = Colour.of(colours[is_dark])
        found[f"{name}-wash"] = canvas.towards(Colour.of(colours[1]), 0.12)
    behind = [colour for name, colour in found.items() if not name.startswith("line")]
    found |= {name: colour.readable_on(behind, WHITE if is_dark else BLACK) for name, colour in texts.items()}
    return found | {"accent-fill": primary.readable_on([WHITE], BLACK)}
