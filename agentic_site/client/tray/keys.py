import re
from dataclasses import dataclass

from agentic_site.client.http import OFF, Failure

DEFAULT = "Ctrl+Shift+T"
MODIFIERS = ("ctrl", "alt", "shift", "super")
OTHER_NAMES = {"control": "ctrl", "option": "alt", "cmd": "super", "command": "super", "win": "super"}
KEY = re.compile(r"[a-z0-9]|space|(?P<function>f([1-9]|1[0-9]|20))")


@dataclass(frozen=True)
class Hotkey:
    modifiers: tuple[str, ...]
    key: str

    def __str__(self) -> str:
        return "+".join((*self.modifiers, self.key)).title()


def parse_hotkey(text: str) -> Hotkey | None:
    """Parse a hotkey such as Ctrl+Shift+T. Return None if it is turned off."""
    if text.strip().lower() in OFF:
        return None
    *names, key = (each.strip() for each in text.lower().split("+"))
    held = {OTHER_NAMES.get(name, name) for name in names}
    if not (match := KEY.fullmatch(key)) or held - set(MODIFIERS):
        raise Failure(
            f"“{text}” is no hotkey; write it like {DEFAULT}: some of Ctrl, Alt, Shift and Super, "
            "then a letter, a digit, Space or F1 to F20."
        )
    if held <= {"shift"} and not match["function"]:
        raise Failure(f"The hotkey “{text}” would keep you from typing that key; add Ctrl, Alt or Super.")
    return Hotkey(tuple(each for each in MODIFIERS if each in held), key)
